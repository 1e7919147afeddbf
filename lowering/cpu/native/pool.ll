; The thread pool. It runs one loop at a time; a loop that finds it busy, because it is nested or
; another thread got there first, runs on its caller.
;
; The caller never waits for a worker that has not joined, so one that is asleep or descheduled
; costs nothing.

; The job's number in the high half, then whether workers may still join, then how many are in.
@gate = internal global [16 x i64] zeroinitializer, align 128

@pool.lock = internal global i32 0, align 128
@pool.workers = internal global i64 0
@pool.ready = internal global i1 false
@pool.threads = internal global i64 0, align 128
@pool.sleepers = internal global i64 0

; How many threads the last loop was allowed. Workers beyond it sleep through jobs.
@pool.active = internal global i64 0

; Large enough for the types of every supported C library.
@sleep.mutex = internal global [16 x i64] zeroinitializer
@sleep.until_job = internal global [16 x i64] zeroinitializer
@sleep.until_wanted = internal global [16 x i64] zeroinitializer

@threads.variable = internal constant [20 x i8] c"TENLOOM_NUM_THREADS\00"

declare ptr @getenv(ptr)
declare i64 @atol(ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)

define internal void @reset_pool() {
  store i32 0, ptr @pool.lock
  store i64 0, ptr @pool.workers
  store i64 0, ptr @pool.sleepers
  store i1 false, ptr @pool.ready
  store i64 0, ptr @gate
  ret void
}

; Takes effect at the next loop. Zero or less asks for the default.
define void @tenloom_set_num_threads(i64 %count) {
  %positive = call i64 @llvm.smax(i64 %count, i64 0)
  %bounded = call i64 @llvm.smin(i64 %positive, i64 256)
  store atomic i64 %bounded, ptr @pool.threads seq_cst, align 8
  ret void
}

define i64 @tenloom_get_num_threads() {
entry:
  %set = load atomic i64, ptr @pool.threads seq_cst, align 8
  %is_set = icmp ne i64 %set, 0
  br i1 %is_set, label %done, label %look_up
look_up:
  %text = call ptr @getenv(ptr @threads.variable)
  %absent = icmp eq ptr %text, null
  br i1 %absent, label %count, label %parse
parse:
  %asked = call i64 @atol(ptr %text)
  %valid = icmp sgt i64 %asked, 0
  br i1 %valid, label %remember, label %count
count:
  %processors = call i64 @processor_count()
  %some = call i64 @llvm.smax(i64 %processors, i64 1)
  br label %remember
remember:
  %chosen = phi i64 [ %asked, %parse ], [ %some, %count ]
  %default = call i64 @llvm.smin(i64 %chosen, i64 256)
  call void @tenloom_set_num_threads(i64 %default)
  br label %done
done:
  %threads = phi i64 [ %set, %entry ], [ %default, %remember ]
  ret i64 %threads
}

; One step of waiting. Yielding now and then lets the awaited thread run on a crowded machine.
define internal void @relax(i64 %spins) {
entry:
  call void @pause()
  %phase = and i64 %spins, 255
  %due = icmp eq i64 %phase, 255
  br i1 %due, label %yield, label %done
yield:
  call i32 @sched_yield()
  br label %done
done:
  ret void
}

define internal void @wake(ptr %condition) {
  call i32 @pthread_mutex_lock(ptr @sleep.mutex)
  call i32 @pthread_cond_broadcast(ptr %condition)
  call i32 @pthread_mutex_unlock(ptr @sleep.mutex)
  ret void
}

; Spins and then sleeps, until the gate shows a job other than %last. Gives the gate. The spins are
; meant to outlast the gap between two kernels of a model, since waking a thread is slow.
define internal i64 @await_job(i64 %last) {
entry:
  br label %spin
spin:
  %spins = phi i64 [ 0, %entry ], [ %more_spins, %relax ]
  %gate = load atomic i64, ptr @gate monotonic, align 8
  %job = lshr i64 %gate, 32
  %is_new = icmp ne i64 %job, %last
  br i1 %is_new, label %found, label %relax
found:
  ret i64 %gate
relax:
  call void @relax(i64 %spins)
  %more_spins = add i64 %spins, 1
  %patient = icmp ult i64 %more_spins, 16384
  br i1 %patient, label %spin, label %settle
settle:
  call i32 @pthread_mutex_lock(ptr @sleep.mutex)
  atomicrmw add ptr @pool.sleepers, i64 1 seq_cst
  br label %check
check:
  %later_gate = load atomic i64, ptr @gate seq_cst, align 8
  %later_job = lshr i64 %later_gate, 32
  %arrived = icmp ne i64 %later_job, %last
  br i1 %arrived, label %rise, label %sleep
sleep:
  call i32 @pthread_cond_wait(ptr @sleep.until_job, ptr @sleep.mutex)
  br label %check
rise:
  atomicrmw sub ptr @pool.sleepers, i64 1 seq_cst
  call i32 @pthread_mutex_unlock(ptr @sleep.mutex)
  ret i64 %later_gate
}

define internal i1 @is_active(i64 %number) {
  %active = load atomic i64, ptr @pool.active seq_cst, align 8
  %is_active = icmp ult i64 %number, %active
  ret i1 %is_active
}

define internal void @await_activation(i64 %number) {
entry:
  %already = call i1 @is_active(i64 %number)
  br i1 %already, label %done, label %settle
settle:
  call i32 @pthread_mutex_lock(ptr @sleep.mutex)
  br label %check
check:
  %wanted = call i1 @is_active(i64 %number)
  br i1 %wanted, label %rise, label %sleep
sleep:
  call i32 @pthread_cond_wait(ptr @sleep.until_wanted, ptr @sleep.mutex)
  br label %check
rise:
  call i32 @pthread_mutex_unlock(ptr @sleep.mutex)
  br label %done
done:
  ret void
}

define internal ptr @worker(ptr %argument) {
entry:
  %number = ptrtoint ptr %argument to i64
  %context.field = getelementptr %share, ptr @shares, i64 %number, i32 2
  %context = load ptr, ptr %context.field
  %worker.field = getelementptr %context, ptr %context, i64 0, i32 6
  store i1 true, ptr %worker.field
  br label %wait
wait:
  %last = phi i64 [ 0, %entry ], [ %job, %look ], [ %job, %work ]
  call void @await_activation(i64 %number)
  %announced = call i64 @await_job(i64 %last)
  br label %look
look:
  %gate = phi i64 [ %announced, %wait ], [ %current, %join ]
  %job = lshr i64 %gate, 32
  %open_bit = and i64 %gate, u0x80000000
  %is_open = icmp ne i64 %open_bit, 0
  br i1 %is_open, label %join, label %wait
join:
  %with_us = add i64 %gate, 1
  %attempt = cmpxchg ptr @gate, i64 %gate, i64 %with_us acquire monotonic
  %current = extractvalue { i64, i1 } %attempt, 0
  %joined = extractvalue { i64, i1 } %attempt, 1
  br i1 %joined, label %work, label %look
work:
  call void @run_job(ptr %context, i64 %number)
  call void @reclaim(ptr %context)
  atomicrmw sub ptr @gate, i64 1 release
  br label %wait
}

; A kernel may put 128 KiB on the stack, which is all that musl gives a thread unasked.
define internal i1 @start_thread(ptr %routine, ptr %argument) {
entry:
  %thread = alloca i64
  %attributes = alloca [16 x i64]
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 8388608)
  %status = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr %routine, ptr %argument)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %started = icmp eq i32 %status, 0
  br i1 %started, label %detach, label %done
detach:
  %handle = load i64, ptr %thread
  call i32 @pthread_detach(i64 %handle)
  br label %done
done:
  ret i1 %started
}

; Starts the workers that are missing. If the system refuses one, the others take its share.
define internal void @staff(i64 %threads) {
entry:
  %ready = load i1, ptr @pool.ready
  br i1 %ready, label %resize, label %initialize
initialize:
  call i32 @pthread_mutex_init(ptr @sleep.mutex, ptr null)
  call i32 @pthread_cond_init(ptr @sleep.until_job, ptr null)
  call i32 @pthread_cond_init(ptr @sleep.until_wanted, ptr null)
  store i1 true, ptr @pool.ready
  br label %resize
resize:
  %active = load atomic i64, ptr @pool.active monotonic, align 8
  %unchanged = icmp eq i64 %active, %threads
  br i1 %unchanged, label %next, label %announce
announce:
  store atomic i64 %threads, ptr @pool.active seq_cst, align 8
  call void @wake(ptr @sleep.until_wanted)
  br label %next
next:
  %workers = load i64, ptr @pool.workers
  %number = add i64 %workers, 1
  %missing = icmp ult i64 %number, %threads
  br i1 %missing, label %equip, label %done
equip:
  %context = call ptr @new_context()
  %no_memory = icmp eq ptr %context, null
  br i1 %no_memory, label %done, label %create
create:
  %context.field = getelementptr %share, ptr @shares, i64 %number, i32 2
  store ptr %context, ptr %context.field
  %argument = inttoptr i64 %number to ptr
  %accepted = call i1 @start_thread(ptr @worker, ptr %argument)
  br i1 %accepted, label %started, label %give_up
started:
  store i64 %number, ptr @pool.workers
  br label %next
give_up:
  call void @free(ptr %context)
  br label %done
done:
  ret void
}

define internal void @open_gate() {
entry:
  %closed = load atomic i64, ptr @gate monotonic, align 8
  %next_job_open = add i64 %closed, u0x180000000
  store atomic i64 %next_job_open, ptr @gate seq_cst, align 8
  %sleepers = load atomic i64, ptr @pool.sleepers seq_cst, align 8
  %all_awake = icmp eq i64 %sleepers, 0
  br i1 %all_awake, label %done, label %wake
wake:
  call void @wake(ptr @sleep.until_job)
  br label %done
done:
  ret void
}

; Lets no more workers in, and waits for those that are.
define internal void @close_gate(ptr %context) {
entry:
  atomicrmw sub ptr @gate, i64 u0x80000000 monotonic
  br label %look
look:
  %spins = phi i64 [ 0, %entry ], [ %more_spins, %relax ]
  %gate = load atomic i64, ptr @gate acquire, align 8
  %inside = trunc i64 %gate to i32
  %empty = icmp eq i32 %inside, 0
  br i1 %empty, label %done, label %poll
poll:
  %message = call ptr @tenloom_poll(ptr %context)
  %go_on = icmp eq ptr %message, null
  br i1 %go_on, label %relax, label %stop_workers
stop_workers:
  %error.field = getelementptr %job, ptr @job, i64 0, i32 4
  store atomic ptr %message, ptr %error.field monotonic, align 8
  br label %relax
relax:
  call void @relax(i64 %spins)
  %more_spins = add i64 %spins, 1
  br label %look
done:
  ret void
}

; Calls %task on pieces that cover the range. Gives the first error message, or null.
define ptr @tenloom_parallel(ptr %context, ptr %task, ptr %closure, i64 %begin, i64 %end) {
  %message = call ptr @tenloom_parallel_by(ptr %context, ptr %task, ptr %closure, i64 %begin, i64 %end, i64 1)
  ret ptr %message
}

; The same, on no more threads than can each have %grain iterations.
define ptr @tenloom_parallel_by(ptr %context, ptr %task, ptr %closure, i64 %begin, i64 %end, i64 %grain) {
entry:
  %length = sub i64 %end, %begin
  %threads = call i64 @tenloom_get_num_threads()
  %grains = sdiv i64 %length, %grain
  %count = call i64 @llvm.smin(i64 %threads, i64 %grains)
  %worthwhile = icmp sgt i64 %count, 1
  br i1 %worthwhile, label %ask, label %serial
ask:
  %taken = call i1 @try_lock(ptr @pool.lock)
  br i1 %taken, label %parallel, label %serial
serial:
  %own_message = call ptr %task(ptr %context, ptr %closure, i64 %begin, i64 %end)
  ret ptr %own_message
parallel:
  call void @staff(i64 %threads)
  call void @publish(ptr %task, ptr %closure, i64 %begin, i64 %length, i64 %count)
  call void @open_gate()
  call void @run_job(ptr %context, i64 0)
  call void @close_gate(ptr %context)
  %error.field = getelementptr %job, ptr @job, i64 0, i32 4
  %message = load ptr, ptr %error.field
  call void @unlock(ptr @pool.lock)
  ret ptr %message
}

; Gives back the workers' kept memory, unless they are at work.
define internal void @drain_workers() {
entry:
  %taken = call i1 @try_lock(ptr @pool.lock)
  br i1 %taken, label %begin, label %busy
begin:
  %workers = load i64, ptr @pool.workers
  br label %next
next:
  %number = phi i64 [ %workers, %begin ], [ %previous, %drain ]
  %finished = icmp eq i64 %number, 0
  br i1 %finished, label %done, label %drain
drain:
  %context.field = getelementptr %share, ptr @shares, i64 %number, i32 2
  %context = load ptr, ptr %context.field
  call void @drain(ptr %context)
  %previous = sub i64 %number, 1
  br label %next
done:
  call void @unlock(ptr @pool.lock)
  ret void
busy:
  ret void
}
