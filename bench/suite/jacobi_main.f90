! Calls jacobi on a grid of the given size, from in.bin to out.bin, and prints the cycles.
program main
  use bitflume
  implicit none
  real, allocatable :: u(:, :), v(:, :)
  character(20) :: word
  integer :: nx, ny

  call get_command_argument(1, word)
  read (word, *) nx
  call get_command_argument(2, word)
  read (word, *) ny
  allocate (u(nx, ny), v(nx, ny))
  open (10, file="in.bin", access="stream")
  read (10) u, v
  call jacobi(nx, ny, u, v)
  open (11, file="out.bin", access="stream")
  write (11) v
  print *, bitflume_cycles()
end program main
