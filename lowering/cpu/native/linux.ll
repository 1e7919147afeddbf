; What the support code needs from Linux.

@monotonic_clock = internal constant i32 1

declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @__sched_cpucount(i64, ptr)
declare i32 @madvise(ptr, i64, i32)
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)

define internal i64 @processor_count() {
  %set = alloca [128 x i64]
  call void @llvm.memset(ptr %set, i8 0, i64 1024, i1 false)
  call i32 @sched_getaffinity(i32 0, i64 1024, ptr %set)
  %count = call i32 @__sched_cpucount(i64 1024, ptr %set)
  %wide = sext i32 %count to i64
  ret i64 %wide
}

; Asks for transparent huge pages under a large block, which spares kernels many TLB misses.
define internal void @prefer_large_pages(ptr %block, i64 %size) {
entry:
  %is_large = icmp uge i64 %size, 4194304
  br i1 %is_large, label %advise, label %done
advise:
  %inside = getelementptr i8, ptr %block, i64 65536
  %page = call ptr @llvm.ptrmask(ptr %inside, i64 -65536)
  %length = sub i64 %size, 65536
  call i32 @madvise(ptr %page, i64 %length, i32 14) ; MADV_HUGEPAGE
  br label %done
done:
  ret void
}

; The top and the size of a thread's stack. Without an answer there is no room, which is safe.
define internal { i64, i64 } @stack_bounds(i64 %thread, i64 %here) {
entry:
  %attributes = alloca [16 x i64]
  %bottom.slot = alloca i64
  %size.slot = alloca i64
  %status = call i32 @pthread_getattr_np(i64 %thread, ptr %attributes)
  %answered = icmp eq i32 %status, 0
  br i1 %answered, label %read, label %done
read:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %bottom.slot, ptr %size.slot)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %bottom = load i64, ptr %bottom.slot
  %true_size = load i64, ptr %size.slot
  %true_top = add i64 %bottom, %true_size
  br label %done
done:
  %top = phi i64 [ %true_top, %read ], [ %here, %entry ]
  %size = phi i64 [ %true_size, %read ], [ 0, %entry ]
  %with_top = insertvalue { i64, i64 } poison, i64 %top, 0
  %bounds = insertvalue { i64, i64 } %with_top, i64 %size, 1
  ret { i64, i64 } %bounds
}
