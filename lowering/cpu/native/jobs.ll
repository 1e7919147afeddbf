; How a parallel loop is divided. Each thread starts on its own share of the range, so that it meets
; the same data from one kernel to the next, and then takes from the shares of the others.

%share = type {
  i64,      ; 0: the first iteration that nobody has claimed
  i64,      ; 1: the end
  ptr,      ; 2: the context of the worker with this number
  [13 x i64] ; keeps shares on cache lines of their own
}

%job = type {
  ptr, ; 0: message task(context, closure, begin, end)
  ptr, ; 1: the closure
  i64, ; 2: the number of shares
  i64, ; 3: the fewest iterations to claim at once
  ptr  ; 4: the first error message
}

@shares = internal global [256 x %share] zeroinitializer, align 128
@job = internal global %job zeroinitializer, align 128

; Runs what is left of one share, claiming a quarter of it at a time.
define internal void @run_share(ptr %context, ptr %share) {
entry:
  %closure.field = getelementptr %job, ptr @job, i64 0, i32 1
  %grain.field = getelementptr %job, ptr @job, i64 0, i32 3
  %error.field = getelementptr %job, ptr @job, i64 0, i32 4
  %end.field = getelementptr %share, ptr %share, i64 0, i32 1
  %task = load ptr, ptr @job
  %closure = load ptr, ptr %closure.field
  %grain = load i64, ptr %grain.field
  %end = load i64, ptr %end.field
  br label %look
look:
  %seen = load atomic i64, ptr %share monotonic, align 8
  %error = load atomic ptr, ptr %error.field monotonic, align 8
  %left = sub i64 %end, %seen
  %some_left = icmp sgt i64 %left, 0
  %healthy = icmp eq ptr %error, null
  %go_on = and i1 %some_left, %healthy
  br i1 %go_on, label %claim, label %done
claim:
  %quarter = lshr i64 %left, 2
  %wanted = call i64 @llvm.smax(i64 %quarter, i64 %grain)
  %count = call i64 @llvm.smin(i64 %wanted, i64 %left)
  %stop = add i64 %seen, %count
  %attempt = cmpxchg ptr %share, i64 %seen, i64 %stop monotonic monotonic
  %claimed = extractvalue { i64, i1 } %attempt, 1
  br i1 %claimed, label %run, label %look
run:
  %message = call ptr %task(ptr %context, ptr %closure, i64 %seen, i64 %stop)
  %succeeded = icmp eq ptr %message, null
  br i1 %succeeded, label %look, label %report
report:
  cmpxchg ptr %error.field, ptr null, ptr %message monotonic monotonic
  br label %done
done:
  ret void
}

; Runs the share with this thread's number, and then helps with each of the others.
define internal void @run_job(ptr %context, i64 %number) {
entry:
  %count.field = getelementptr %job, ptr @job, i64 0, i32 2
  %count = load i64, ptr %count.field
  %has_share = icmp ult i64 %number, %count
  br i1 %has_share, label %next, label %done
next:
  %index = phi i64 [ %number, %entry ], [ %following, %next ]
  %share = getelementptr %share, ptr @shares, i64 %index
  call void @run_share(ptr %context, ptr %share)
  %after = add i64 %index, 1
  %wraps = icmp eq i64 %after, %count
  %following = select i1 %wraps, i64 0, i64 %after
  %full_circle = icmp eq i64 %following, %number
  br i1 %full_circle, label %done, label %next
done:
  ret void
}

; Cuts the range into %count shares whose lengths differ by at most one.
define internal void @publish(ptr %task, ptr %closure, i64 %begin, i64 %length, i64 %count) {
entry:
  %each = udiv i64 %length, %count
  %extra = urem i64 %length, %count
  ; A claim takes at least 1/32 of a share, which bounds the number of atomic updates.
  %fraction = lshr i64 %each, 5
  %grain = call i64 @llvm.umax(i64 %fraction, i64 1)
  %with_task = insertvalue %job zeroinitializer, ptr %task, 0
  %with_closure = insertvalue %job %with_task, ptr %closure, 1
  %with_count = insertvalue %job %with_closure, i64 %count, 2
  %job = insertvalue %job %with_count, i64 %grain, 3
  store %job %job, ptr @job
  br label %next
next:
  %index = phi i64 [ 0, %entry ], [ %following, %next ]
  %start = phi i64 [ %begin, %entry ], [ %stop, %next ]
  %is_longer = icmp ult i64 %index, %extra
  %bonus = zext i1 %is_longer to i64
  %size = add i64 %each, %bonus
  %stop = add i64 %start, %size
  %share = getelementptr %share, ptr @shares, i64 %index
  %end.field = getelementptr %share, ptr %share, i64 0, i32 1
  store i64 %start, ptr %share
  store i64 %stop, ptr %end.field
  %following = add i64 %index, 1
  %more = icmp ult i64 %following, %count
  br i1 %more, label %next, label %done
done:
  ret void
}
