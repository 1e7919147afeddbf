; What compiled code asks of its surroundings: Python functions, counting and the time.

@packed.handler = internal global ptr null
@packed.missing = internal constant [59 x i8] c"this model calls a Python function, so it needs Python too\00"

declare i32 @clock_gettime(i32, ptr)

define void @tenloom_set_packed_handler(ptr %handler) {
  store ptr %handler, ptr @packed.handler
  ret void
}

define ptr @tenloom_call_packed(ptr %context, ptr %description, ptr %arguments, ptr %shapes, ptr %results) {
entry:
  %handler = load ptr, ptr @packed.handler
  %absent = icmp eq ptr %handler, null
  br i1 %absent, label %fail, label %prepare
prepare:
  ; What a pending signal raises on entry to the handler, ctypes would drop.
  %raised = call ptr @handle_signals()
  %go_on = icmp eq ptr %raised, null
  br i1 %go_on, label %call, label %stop
stop:
  ret ptr %raised
call:
  %message = call ptr %handler(ptr %context, ptr %description, ptr %arguments, ptr %shapes, ptr %results)
  ret ptr %message
fail:
  ret ptr @packed.missing
}

; Calls of one model from several threads share its counter.
define i64 @tenloom_increment(ptr %counter) {
  %before = atomicrmw add ptr %counter, i64 1 monotonic
  ret i64 %before
}

; Nanoseconds since an arbitrary moment.
define i64 @tenloom_clock() {
  %time = alloca { i64, i64 }
  %clock = load i32, ptr @monotonic_clock
  call i32 @clock_gettime(i32 %clock, ptr %time)
  %parts = load { i64, i64 }, ptr %time
  %seconds = extractvalue { i64, i64 } %parts, 0
  %nanoseconds = extractvalue { i64, i64 } %parts, 1
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %nanoseconds
  ret i64 %total
}
