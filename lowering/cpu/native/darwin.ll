; What the support code needs from macOS.

@monotonic_clock = internal constant i32 6

declare i64 @sysconf(i32)
declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

define internal i64 @processor_count() {
  %online = call i64 @sysconf(i32 58) ; _SC_NPROCESSORS_ONLN
  ret i64 %online
}

define internal void @prefer_large_pages(ptr %block, i64 %size) {
  ret void
}

; The top and the size of a thread's stack.
define internal { i64, i64 } @stack_bounds(i64 %thread, i64 %here) {
  %top = call i64 @pthread_get_stackaddr_np(i64 %thread)
  %size = call i64 @pthread_get_stacksize_np(i64 %thread)
  %with_top = insertvalue { i64, i64 } poison, i64 %top, 0
  %bounds = insertvalue { i64, i64 } %with_top, i64 %size, 1
  ret { i64, i64 } %bounds
}
