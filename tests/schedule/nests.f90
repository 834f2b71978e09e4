! Each routine takes (n, m, x, y, s): x and y are real(0:n+1, 0:m+1, 0:n+1, 2), and s is a real scalar.
! The comment before each tells how it must be scheduled: the engine of each launch, with a * if a host loop repeats it.

! lines lines lines: as on a vector machine, with the parallel loop innermost and a plane of work space
subroutine vector_sweeps(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2), d(0:max(n, m)+1, 0:max(n, m)+1)
  do k = 1, n
    do j = 1, m
      d(0, j) = 0
    end do
    do i = 1, n
      do j = 1, m
        t = 1/(5 + y(i, j, k, 1) - s*d(i-1, j))
        d(i, j) = t*s
        x(i, j, k, :) = t*(x(i, j, k, :) + s*x(i-1, j, k, :))
      end do
    end do
    do i = n - 1, 1, -1
      do j = 1, m
        x(i, j, k, :) = x(i, j, k, :) + d(i, j)*x(i+1, j, k, :)
      end do
    end do
    do i = 1, n
      d(i, 0) = 0
    end do
    do j = 1, m
      do i = 1, n
        t = 1/(5 + y(i, j, k, 1) - s*d(i, j-1))
        d(i, j) = t*s
        x(i, j, k, :) = t*(x(i, j, k, :) + s*x(i, j-1, k, :))
      end do
    end do
    do j = m - 1, 1, -1
      do i = 1, n
        x(i, j, k, :) = x(i, j, k, :) + d(i, j)*x(i, j+1, k, :)
      end do
    end do
  end do
  do j = 1, m
    do i = 1, n
      d(i, 0) = 0
    end do
    do k = 1, n
      do i = 1, n
        t = 1/(5 + y(i, j, k, 1) - s*d(i, k-1))
        d(i, k) = t*s
        x(i, j, k, :) = t*(x(i, j, k, :) + s*x(i, j, k-1, :))
      end do
    end do
    do k = n - 1, 1, -1
      do i = 1, n
        x(i, j, k, :) = x(i, j, k, :) + d(i, k)*x(i, j, k+1, :)
      end do
    end do
  end do
end

! lines: three nests, with a whole array of work space, and the components' loop outside the line's
subroutine separate_nests(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2), d(n, m, 0:n)
  do j = 1, m
    do i = 1, n
      d(i, j, 0) = 0
    end do
  end do
  do k = 1, n
    do j = 1, m
      do i = 1, n
        d(i, j, k) = s/(5 + y(i, j, k, 1) - d(i, j, k-1))
      end do
    end do
  end do
  do l = 1, 2
    do k = 1, n
      do j = 1, m
        do i = 1, n
          x(i, j, k, l) = d(i, j, k)*(x(i, j, k, l) + x(i, j, k-1, l))
        end do
      end do
    end do
    do k = n - 1, 1, -1
      do j = 1, m
        do i = 1, n
          x(i, j, k, l) = x(i, j, k, l) + d(i, j, k)*x(i, j, k+1, l)
        end do
      end do
    end do
  end do
end

! lines: Thomas' algorithm, with a carried scalar, peeled ends, and work space that the caller sees
subroutine thomas(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2), gam(0:n+1)
  do k = 1, n
    do j = 1, m
      bet = 4 + y(0, j, k, 1)
      x(0, j, k, 1) = x(0, j, k, 1)/bet
      do i = 1, n
        gam(i) = s/bet
        bet = 4 + y(i, j, k, 1) - s*gam(i)
        x(i, j, k, 1) = (x(i, j, k, 1) - s*x(i-1, j, k, 1))/bet
        x(i, 0, 0, 2) = bet
      end do
      x(n+1, j, k, 1) = bet
      do i = n - 1, 0, -1
        x(i, j, k, 1) = x(i, j, k, 1) - gam(i+1)*x(i+1, j, k, 1)
      end do
    end do
  end do
end

! lines: distance two, a test of the position, and a store that the data guard
subroutine pentadiagonal(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do k = n, 1, -2
    do j = 1, m
      do i = 1, n
        t = x(i, j, k, 1) - s*x(i, j-1, k, 1)
        if (j > 1) t = t - y(i, j, k, 1)*x(i, j-2, k, 1)
        if (t > -1) x(i, j, k, 1) = t*0.5 + y(i, 0, k, 2) + j
      end do
    end do
  end do
end

! lines: a periodic line, whose ends meet
subroutine periodic(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do j = 1, m
    do i = 1, n
      x(i, j, 0, 1) = x(i, j, 0, 1) + s*x(i-1, j, 0, 1)
    end do
    t = x(0, j, 0, 1) - x(n, j, 0, 1)
    x(0, j, 0, 1) = t
    x(n+1, j, 0, 1) = -t
    do i = n, 1, -1
      x(i, j, 0, 1) = x(i, j, 0, 1)*t + x(i+1, j, 0, 1)
    end do
  end do
end

! threads*: by wavefronts
subroutine gauss_seidel(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do j = 1, m
    do i = n, 1, -1
      t = x(i-1, j, 0, 1) + x(i+1, j, 0, 1) + x(i, j-1, 0, 1) + x(i-1, j-1, 0, 1) + x(i+1, j+1, 0, 1)
      x(i, j, 0, 1) = s*t + y(i, j, 0, 1)
    end do
  end do
end

! threads threads* threads: the sum's terms are kept, and added in source order afterwards
subroutine relaxation(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  w = s
  s = 0
  do k = 1, n
    do j = 1, m
      do i = 1, n
        r = x(i-1, j, k, 1) + x(i+1, j, k, 1) + x(i, j-1, k, 1) + x(i, j, k-1, 1) - y(i, j, k, 1)
        x(i, j, k, 1) = x(i, j, k, 1) + w*r
        s = s + r*r
      end do
    end do
  end do
end

! threads* threads*: triangular bounds
subroutine factorise(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do k = 1, min(n, m)
    do i = k + 1, n
      x(i, k, 0, 1) = x(i, k, 0, 1)/(4 + x(k, k, 0, 1))
    end do
    do j = k + 1, m
      do i = k + 1, n
        x(i, j, 0, 1) = x(i, j, 0, 1) - x(i, k, 0, 1)*x(k, j, 0, 1)
      end do
    end do
  end do
end

! lines: a product with a transpose, whose inner sum stays in its thread
subroutine product(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do k = 1, n
    do i = 1, n
      t = 0
      do j = 1, m
        t = t + y(i, j, 0, 1)*y(k, j, 0, 2)
      end do
      x(k, 0, i, 1) = t
    end do
  end do
end

! threads: in place, since no two threads meet
subroutine transposition(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do k = 1, n
    do i = 1, k - 1
      t = x(i, 0, k, 1)
      x(i, 0, k, 1) = x(k, 0, i, 1)
      x(k, 0, i, 1) = t
    end do
  end do
end

! threads threads threads: a running sum that is also stored, and the place of the greatest
subroutine reductions(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  big = -9
  at = 0
  do k = 1, n
    do j = m, 1, -1
      do i = 1, n
        s = s + y(i, j, k, 1)*y(i, j, k, 2)
        x(i, j, k, 1) = s
        if (y(i, j, k, 1) > big) then
          big = y(i, j, k, 1)
          at = i + j
        end if
      end do
    end do
  end do
  x(0, 0, 0, 1) = big + at
end

! threads: each thread has its own copy of a line, which it reads backwards
subroutine reversal(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2), line(n)
  do k = 1, n
    do j = 1, m
      do i = 1, n
        line(i) = x(i, j, k, 1)
      end do
      do i = 1, n
        x(i, j, k, 1) = line(n+1-i)
        if (line(i) > 1) s = line(i)
      end do
    end do
  end do
end

! threads threads: strides known only at run time, of which one is 0 for m = 1
subroutine strides(n, m, x, y, s)
  real x(*), y(*)
  do i = 1, n
    x(1 + (i-1)*abs(m-1)) = x(1 + (i-1)*abs(m-1))*s + y(i)
  end do
  do j = 1, m
    do i = 1, n
      x(i + (j-1)*3*m) = x(i + (j-1)*3*m) + y(j + (i-1)*m)
    end do
  end do
end

! threads threads* threads* threads*: the host follows a test of convergence
subroutine converge(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  s = 1
  do while (s > 0.7)
    s = 0
    do j = 1, m
      do i = 1, n
        x(i, j, 0, 1) = x(i, j, 0, 1)/3
        s = s + abs(x(i, j, 0, 1))
      end do
    end do
  end do
end

! threads: a long loop that never touches memory
subroutine integral(n, m, x, y, s)
  do i = 1, 4000*n
    s = s + 1/(1 + real(i)**2)
  end do
end

! threads lines lines: work space that the caller sees, which every line overwrites, and a coefficient for each plane
subroutine work_argument(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:2), e(n)
  e = y(1:n, 1)
  do k = 1, n
    do j = 1, m
      y(0, 0) = s
      do i = 1, n
        y(i, 0) = y(i-1, 0)*e(k) + x(i, j, k, 2)
        x(i, j, k, 1) = y(i, 0) + x(i-1, j, k, 1)
      end do
    end do
  end do
  do j = 1, m
    do i = 1, n
      y(0, 2) = s
      do k = 1, n
        y(k, 2) = y(k-1, 2)*e(i) + x(i, j, k, 2)
        x(i, j, k, 1) = y(k, 2) + x(i, j, k-1, 1)
      end do
    end do
  end do
end

! threads: a dependence of no fixed distance, which one thread must follow
subroutine halving(n, m, x, y, s)
  real x(0:*), y(*)
  do i = 1, n*m
    x(i) = x(i/2)*s + y(i)
  end do
end

! threads: counters beyond 32 bits, and a real argument compared with a counter
subroutine wide(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2)
  integer*8 big, far
  do big = 5000000001_8, 5000000000_8 + m
    do far = big, big + n
      if (s < far - big) x(far-big, big-5000000000_8, 0, 1) = mod(far, 7_8) + far/3
    end do
  end do
end

! lines: two loops that cannot be fused, since the second overwrites what the first reads
subroutine overwritten(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do i = 1, n
    x(i, 0, 0, 1) = x(i+1, 0, 0, 1) + y(i-1, 0, 0, 1)
  end do
  do i = 1, n
    y(i, 0, 0, 1) = s
  end do
end

! lines: a running total for each line, which a test may leave alone
subroutine totals(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do j = 1, m
    do i = 1, n
      if (x(i, j, 0, 1) > -1) y(i, 0, 0, 1) = y(i, 0, 0, 1)*s + x(i, j, 0, 1)*x(0, j, 1, 1)
    end do
  end do
end

! lines: a whole transposition
subroutine flipped(n, m, x, y, s)
  real x(0:n+1, 0:m+1, 0:n+1, 2), y(0:n+1, 0:m+1, 0:n+1, 2)
  do j = 2, n
    do i = 1, n
      y(j, m, i, 2) = x(i, 0, j, 1) + s
    end do
  end do
end
