; A context is what one thread needs while it runs compiled code. Every compiled function takes
; one. A call borrows a context from a list and gives it back, so calls share no other state.

%context = type {
  ptr,        ; 0: the next context that has polled lately; compiled loops test it
  ptr,        ; 1: the blocks in use, newest first
  [33 x ptr], ; 2: the blocks kept for reuse, by the logarithm of their capacity
  i64,        ; 3: the thread whose stack the next two fields describe
  i64,        ; 4: the lowest address that recursion may reach
  i64,        ; 5: the top of the stack
  i1,         ; 6: whether it is a worker's
  ptr         ; 7: the next idle context
}

@idle = internal global ptr null
@idle.lock = internal global i32 0
@started = internal global i32 0

declare ptr @calloc(i64, i64)
declare i32 @sched_yield()
declare i64 @pthread_self()

define internal i1 @try_lock(ptr %lock) {
  %held = atomicrmw xchg ptr %lock, i32 1 acquire
  %taken = icmp eq i32 %held, 0
  ret i1 %taken
}

define internal void @lock(ptr %lock) {
entry:
  br label %try
try:
  %taken = call i1 @try_lock(ptr %lock)
  br i1 %taken, label %done, label %wait
wait:
  call i32 @sched_yield()
  br label %try
done:
  ret void
}

define internal void @unlock(ptr %lock) {
  store atomic i32 0, ptr %lock release, align 4
  ret void
}

; Only the forking thread exists in a child, and the others may have been in the middle of anything.
define internal void @after_fork() {
  store ptr null, ptr @idle
  store i32 0, ptr @idle.lock
  store ptr @polled, ptr @polled
  call void @reset_pool()
  ret void
}

; Threads that race here each register the handler, which is harmless.
define internal void @start() {
entry:
  %started = load atomic i32, ptr @started acquire, align 4
  %first = icmp eq i32 %started, 0
  br i1 %first, label %register, label %done
register:
  call void @on_fork(ptr @after_fork)
  store atomic i32 1, ptr @started release, align 4
  br label %done
done:
  ret void
}

define internal ptr @new_context() {
  %end = getelementptr %context, ptr null, i64 1
  %size = ptrtoint ptr %end to i64
  %context = call ptr @calloc(i64 1, i64 %size)
  ret ptr %context
}

; Begins a call. Gives null if there is no memory for a context.
define ptr @tenloom_enter() {
entry:
  call void @start()
  call void @lock(ptr @idle.lock)
  %context = load ptr, ptr @idle
  %none = icmp eq ptr %context, null
  br i1 %none, label %create, label %reuse
reuse:
  %next.field = getelementptr %context, ptr %context, i64 0, i32 7
  %next = load ptr, ptr %next.field
  store ptr %next, ptr @idle
  call void @unlock(ptr @idle.lock)
  ret ptr %context
create:
  call void @unlock(ptr @idle.lock)
  %new = call ptr @new_context()
  ret ptr %new
}

; Ends a call, whether it failed or not, and takes back whatever it left allocated.
define void @tenloom_leave(ptr %context) {
  call void @reclaim(ptr %context)
  call void @lock(ptr @idle.lock)
  %next = load ptr, ptr @idle
  %next.field = getelementptr %context, ptr %context, i64 0, i32 7
  store ptr %next, ptr %next.field
  store ptr %context, ptr @idle
  call void @unlock(ptr @idle.lock)
  ret void
}

; Whether a recursive function may go on. Finding a stack's bounds is slow, so they are remembered.
define i1 @tenloom_stack_has_room(ptr %context) {
entry:
  %probe = alloca i8
  %here = ptrtoint ptr %probe to i64
  %thread.field = getelementptr %context, ptr %context, i64 0, i32 3
  %limit.field = getelementptr %context, ptr %context, i64 0, i32 4
  %top.field = getelementptr %context, ptr %context, i64 0, i32 5
  %self = call i64 @pthread_self()
  %thread = load i64, ptr %thread.field
  %limit = load i64, ptr %limit.field
  %top = load i64, ptr %top.field
  %same_thread = icmp eq i64 %self, %thread
  %above = icmp ugt i64 %here, %limit
  %below = icmp ult i64 %here, %top
  %inside = and i1 %above, %below
  %known = and i1 %same_thread, %inside
  br i1 %known, label %room, label %measure
room:
  ret i1 true
measure:
  %bounds = call { i64, i64 } @stack_bounds(i64 %self, i64 %here)
  %new_top = extractvalue { i64, i64 } %bounds, 0
  %whole = extractvalue { i64, i64 } %bounds, 1
  ; An unlimited stack reports all the room that it could grow into.
  %size = call i64 @llvm.umin(i64 %whole, i64 268435456)
  ; The reserve is for one more frame, the kernels that it calls, and calls into Python.
  %half = lshr i64 %size, 1
  %reserve = call i64 @llvm.umin(i64 %half, i64 1048576)
  %usable = sub i64 %size, %reserve
  %new_limit = sub i64 %new_top, %usable
  store i64 %self, ptr %thread.field
  store i64 %new_limit, ptr %limit.field
  store i64 %new_top, ptr %top.field
  %has_room = icmp ugt i64 %here, %new_limit
  ret i1 %has_room
}
