subroutine on_stencil(n, m, x, y)
  integer :: n, m, x(n, m), y(n, m)
  y(2:n, 2:m) = x(1:n - 1, 2:m) - x(2:n, 1:m - 1)
end

subroutine on_lines(n, m, x, y)
  integer :: n, m, x(n, m), y(n, m)
  do j = 1, m
    do i = 2, n
      y(i, j) = x(i, j) - y(i - 1, j)
    end do
  end do
end

subroutine on_threads(n, m, x, y)
  integer :: n, m, x(n, m), y(n, m)
  do i = 1, n
    y(i, 1) = x(i, 1 + iand(x(i, 1), 3))
  end do
end

! Works for y(1, 1) trips with no access to memory.
subroutine quiet(n, m, x, y)
  integer :: n, m, x(n, m), y(n, m)
  do i = 1, n
    k = x(i, 1)
    left = y(1, 1)
    do while (left > 0)
      k = ieor(k, left) + 1
      left = left - 1
    end do
    x(i, 1) = k
  end do
end
