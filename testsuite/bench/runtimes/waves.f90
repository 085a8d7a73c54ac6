! An OpenMP team fills a grid, in the mathematics library.
program waves
  implicit none
  integer :: i, j, positive
  positive = 0
  !$omp parallel do private(i) reduction(+:positive)
  do j = 1, 5000
    do i = 1, 5000
      if (sin(dble(i * j)) * exp(dble(i) / j / 1d3) > 0.5d0) positive = positive + 1
    end do
  end do
  print *, positive
end program waves
