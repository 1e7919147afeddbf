/* Uses the library that is exported from kernels.mlir. */
#include <stdio.h>

#include "net.h"

int main(void) {
  float x[3][3] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}}, y[3][3], half[2];
  net_set_num_threads(3);
  if (net_main(3, &x[0][0], &y[0][0], 0.5f, half)) return 1;
  printf("%g %g %g\n", y[0][0], y[2][2], half[1]);

  int64_t *numbers, *count, shape[1];
  if (net_iota(4, &numbers, shape, &count)) return 2;
  printf("%d %d %d\n", (int)shape[0], (int)numbers[3], (int)*count);
  net_release(numbers);
  net_release(count);

  puts(net_iota(1000000, &numbers, shape, &count));
  puts(net_depth(-1, &count));
  puts(net_main(-3, &x[0][0], &y[0][0], 0.5f, half));
  net_trim();
  return numbers || count || net_get_num_threads() != 3;
}
