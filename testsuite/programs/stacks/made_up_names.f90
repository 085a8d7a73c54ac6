! Procedures of every kind that gfortran gives a symbol of its own making.
module solver
  interface
    module subroutine relax(x)
      real(8) :: x
    end subroutine
  end interface
contains
  subroutine smooth(x)
    real(8) :: x
    integer :: i
    call step()
    !$omp parallel do reduction(+:x)
    do i = 1, 10
      x = x + i
    end do
  contains
    subroutine step()
      do i = 1, 30000000
        x = sqrt(x + i)
      end do
    end subroutine
  end subroutine
end module

submodule (solver) details
contains
  module subroutine relax(x)
    real(8) :: x
    call hidden(x)
  end subroutine
  subroutine hidden(x)
    real(8) :: x
    x = sin(x)
  end subroutine
end submodule

subroutine outside(x)
  use solver
  real(8) :: x
  call smooth(x)
  call relax(x)
end subroutine

program driver
  real(8) :: x = 1
  call outside(x)
  print *, x
end program
