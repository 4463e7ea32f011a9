program ranks
  use mpi
  integer :: n, status
  call MPI_Init(status)
  call MPI_Comm_size(MPI_COMM_WORLD, n, status)
  print '(a,i0)', 'ranks ', n
  call MPI_Finalize(status)
end program
