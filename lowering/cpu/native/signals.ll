; Letting Python handle its signals, such as Ctrl-C's, during a long call.
;
; A loop polls by testing its context's link, and calls @tenloom_poll only if that is null. The
; context then goes on a list, which a short-lived thread takes apart a tenth of a second later.

%interpreter = type {
  i64,      ; 0: the thread on which Python handles signals
  ptr,      ; 1: PyGILState_Ensure
  ptr,      ; 2: PyErr_CheckSignals
  ptr,      ; 3: PyErr_Fetch
  ptr,      ; 4: PyGILState_Release
  [3 x ptr] ; 5: the type, value and traceback of what a handler raised
}

@interpreter = internal global ptr null

; The contexts that have polled lately. The last one links to this variable.
@polled = internal global ptr @polled

declare i32 @usleep(i32)

define void @tenloom_set_interpreter(ptr %interpreter) {
  store ptr %interpreter, ptr @interpreter
  ret void
}

; Runs Python's pending signal handlers. If one raises, the message is the interpreter's address.
define internal ptr @handle_signals() {
entry:
  %interpreter = load ptr, ptr @interpreter
  %absent = icmp eq ptr %interpreter, null
  br i1 %absent, label %done, label %identify
identify:
  %fields = load %interpreter, ptr %interpreter
  %thread = extractvalue %interpreter %fields, 0
  %self = call i64 @pthread_self()
  %is_ours = icmp eq i64 %self, %thread
  br i1 %is_ours, label %check, label %done
check:
  %ensure = extractvalue %interpreter %fields, 1
  %check_signals = extractvalue %interpreter %fields, 2
  %fetch = extractvalue %interpreter %fields, 3
  %release = extractvalue %interpreter %fields, 4
  %type = getelementptr %interpreter, ptr %interpreter, i64 0, i32 5, i64 0
  %value = getelementptr ptr, ptr %type, i64 1
  %traceback = getelementptr ptr, ptr %type, i64 2
  %state = call i32 %ensure()
  %status = call i32 %check_signals()
  %raised = icmp ne i32 %status, 0
  br i1 %raised, label %keep, label %leave
keep:
  call void %fetch(ptr %type, ptr %value, ptr %traceback)
  br label %leave
leave:
  call void %release(i32 %state)
  %outcome = select i1 %raised, ptr %interpreter, ptr null
  br label %done
done:
  %message = phi ptr [ null, %entry ], [ null, %identify ], [ %outcome, %leave ]
  ret ptr %message
}

define internal ptr @expire_polls(ptr %unused) {
entry:
  call i32 @usleep(i32 100000)
  %first = atomicrmw xchg ptr @polled, ptr @polled acq_rel
  br label %next
next:
  %context = phi ptr [ %first, %entry ], [ %following, %unlink ]
  %finished = icmp eq ptr %context, @polled
  br i1 %finished, label %done, label %unlink
unlink:
  %following = atomicrmw xchg ptr %context, ptr null acq_rel
  br label %next
done:
  ret ptr null
}

; Gives null, or the message with which the caller must fail.
define ptr @tenloom_poll(ptr %context) {
entry:
  %link = load atomic ptr, ptr %context monotonic, align 8
  %is_due = icmp eq ptr %link, null
  br i1 %is_due, label %enlist, label %go_on
enlist:
  %head = load atomic ptr, ptr @polled monotonic, align 8
  store atomic ptr %head, ptr %context monotonic, align 8
  %attempt = cmpxchg ptr @polled, ptr %head, ptr %context acq_rel monotonic
  %enlisted = extractvalue { ptr, i1 } %attempt, 1
  br i1 %enlisted, label %consider, label %enlist
consider:
  ; Without Python the list never expires, so no context comes here twice.
  %interpreter = load ptr, ptr @interpreter
  %has_python = icmp ne ptr %interpreter, null
  %is_first = icmp eq ptr %head, @polled
  %needs_timer = and i1 %has_python, %is_first
  br i1 %needs_timer, label %start_timer, label %ask
start_timer:
  call i1 @start_thread(ptr @expire_polls, ptr null)
  br label %ask
ask:
  %worker.field = getelementptr %context, ptr %context, i64 0, i32 6
  %is_worker = load i1, ptr %worker.field
  br i1 %is_worker, label %follow, label %lead
follow:
  %error.field = getelementptr %job, ptr @job, i64 0, i32 4
  %error = load atomic ptr, ptr %error.field monotonic, align 8
  ret ptr %error
lead:
  %message = call ptr @handle_signals()
  ret ptr %message
go_on:
  ret ptr null
}
