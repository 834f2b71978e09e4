! Everyday nests that are no stencils.

subroutine matvec(nx, ny, u, x, y)
  real :: u(nx, ny), x(ny), y(nx)
  do j = 1, ny
    do i = 1, nx
      y(i) = y(i) + u(i, j) * x(j)
    end do
  end do
end

subroutine flip(nx, ny, u, v)
  real :: u(nx, ny), v(ny, nx)
  do j = 1, ny
    do i = 1, nx
      v(j, i) = u(i, j)
    end do
  end do
end
