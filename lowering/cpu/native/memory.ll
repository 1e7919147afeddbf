; The allocator. Each context keeps the blocks that it has freed, so a model that is called again
; touches no new pages, and a worker's scratch stays in that worker's cache. No lock is needed.
; Capacities are powers of two; the pages that are never touched cost nothing.

%block = type {
  ptr, ; 0: the next block of the same list
  ptr, ; 1: the data, as given out
  i64  ; 2: the logarithm of the capacity, or 0 if the block is not to be kept
}

declare ptr @malloc(i64)
declare void @free(ptr)

define internal ptr @used_list(ptr %context) {
  %list = getelementptr %context, ptr %context, i64 0, i32 1
  ret ptr %list
}

define internal ptr @kept_list(ptr %context, i64 %class) {
  %list = getelementptr %context, ptr %context, i64 0, i32 2, i64 %class
  ret ptr %list
}

define internal void @push(ptr %list, ptr %block) {
  %next = load ptr, ptr %list
  store ptr %next, ptr %block
  store ptr %block, ptr %list
  ret void
}

define internal ptr @pop(ptr %list) {
entry:
  %block = load ptr, ptr %list
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %done, label %unlink
unlink:
  %next = load ptr, ptr %block
  store ptr %next, ptr %list
  br label %done
done:
  ret ptr %block
}

; The extra 128 bytes hold the header and the first 64 bytes of alignment.
define internal ptr @new_block(i64 %capacity, i64 %used, i64 %class) {
entry:
  %size = add i64 %capacity, 128
  %block = call ptr @malloc(i64 %size)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %done, label %label
label:
  %class.field = getelementptr %block, ptr %block, i64 0, i32 2
  store i64 %class, ptr %class.field
  call void @prefer_large_pages(ptr %block, i64 %used)
  br label %done
done:
  ret ptr %block
}

; Gives null on failure. The alignment is a power of two, and at least 64.
define ptr @tenloom_alloc(ptr %context, i64 %size, i64 %alignment) {
entry:
  %absurd = icmp ugt i64 %size, u0x400000000000 ; 64 TiB, so that no sum below wraps
  br i1 %absurd, label %fail, label %classify
classify:
  %slack = sub i64 %alignment, 64
  %padded = add i64 %size, %slack
  %needed = call i64 @llvm.umax(i64 %padded, i64 64)
  %last = sub i64 %needed, 1
  %zeros = call i64 @llvm.ctlz(i64 %last, i1 false)
  %class = sub i64 64, %zeros
  %keepable = icmp ule i64 %class, 32
  br i1 %keepable, label %reuse, label %exact
reuse:
  %kept = call ptr @kept_list(ptr %context, i64 %class)
  %old = call ptr @pop(ptr %kept)
  %none = icmp eq ptr %old, null
  br i1 %none, label %rounded, label %give
rounded:
  %capacity = shl i64 1, %class
  %new = call ptr @new_block(i64 %capacity, i64 %needed, i64 %class)
  %too_much = icmp eq ptr %new, null
  br i1 %too_much, label %exact, label %give
exact:
  %tight = call ptr @new_block(i64 %needed, i64 %needed, i64 0)
  %failed = icmp eq ptr %tight, null
  br i1 %failed, label %fail, label %give
give:
  %block = phi ptr [ %old, %reuse ], [ %new, %rounded ], [ %tight, %exact ]
  %beyond_header = add i64 %alignment, 23 ; the header's 24 bytes, less one to round up
  %unaligned = getelementptr i8, ptr %block, i64 %beyond_header
  %mask = sub i64 0, %alignment
  %data = call ptr @llvm.ptrmask(ptr %unaligned, i64 %mask)
  %data.field = getelementptr %block, ptr %block, i64 0, i32 1
  store ptr %data, ptr %data.field
  %used = call ptr @used_list(ptr %context)
  call void @push(ptr %used, ptr %block)
  ret ptr %data
fail:
  ret ptr null
}

define internal void @retire(ptr %context, ptr %block) {
entry:
  %class.field = getelementptr %block, ptr %block, i64 0, i32 2
  %class = load i64, ptr %class.field
  %unkept = icmp eq i64 %class, 0
  br i1 %unkept, label %release, label %keep
release:
  call void @free(ptr %block)
  ret void
keep:
  %kept = call ptr @kept_list(ptr %context, i64 %class)
  call void @push(ptr %kept, ptr %block)
  ret void
}

; The block is nearly always among the newest. Memory that this context did not give out is ignored.
define void @tenloom_free(ptr %context, ptr %data) {
entry:
  %used = call ptr @used_list(ptr %context)
  %nothing = icmp eq ptr %data, null
  br i1 %nothing, label %done, label %search
search:
  %link = phi ptr [ %used, %entry ], [ %block, %compare ]
  %block = load ptr, ptr %link
  %at_end = icmp eq ptr %block, null
  br i1 %at_end, label %done, label %compare
compare:
  %data.field = getelementptr %block, ptr %block, i64 0, i32 1
  %given = load ptr, ptr %data.field
  %matches = icmp eq ptr %given, %data
  br i1 %matches, label %found, label %search
found:
  call ptr @pop(ptr %link)
  call void @retire(ptr %context, ptr %block)
  br label %done
done:
  ret void
}

; Frees every block that is still in use.
define internal void @reclaim(ptr %context) {
entry:
  %used = call ptr @used_list(ptr %context)
  br label %next
next:
  %block = call ptr @pop(ptr %used)
  %at_end = icmp eq ptr %block, null
  br i1 %at_end, label %done, label %retire
retire:
  call void @retire(ptr %context, ptr %block)
  br label %next
done:
  ret void
}

; Gives a context's kept blocks back to the system.
define internal void @drain(ptr %context) {
entry:
  br label %next
next:
  %class = phi i64 [ 0, %entry ], [ %class, %release ], [ %larger, %advance ]
  %kept = call ptr @kept_list(ptr %context, i64 %class)
  %block = call ptr @pop(ptr %kept)
  %empty = icmp eq ptr %block, null
  br i1 %empty, label %advance, label %release
release:
  call void @free(ptr %block)
  br label %next
advance:
  %larger = add i64 %class, 1
  %more = icmp ule i64 %larger, 32
  br i1 %more, label %next, label %done
done:
  ret void
}

; Gives back the memory that is kept for later calls, except what running calls hold.
define void @tenloom_trim() {
entry:
  call void @start()
  call void @lock(ptr @idle.lock)
  br label %next
next:
  %link = phi ptr [ @idle, %entry ], [ %next.field, %drain ]
  %context = load ptr, ptr %link
  %at_end = icmp eq ptr %context, null
  br i1 %at_end, label %done, label %drain
drain:
  call void @drain(ptr %context)
  %next.field = getelementptr %context, ptr %context, i64 0, i32 7
  br label %next
done:
  call void @unlock(ptr @idle.lock)
  call void @drain_workers()
  ret void
}

; Copies a result to memory that outlives the call, for `tenloom_release` to free.
define ptr @tenloom_export(ptr %data, i64 %size) {
entry:
  %nonzero = call i64 @llvm.umax(i64 %size, i64 1)
  %copy = call ptr @malloc(i64 %nonzero)
  %failed = icmp eq ptr %copy, null
  br i1 %failed, label %done, label %fill
fill:
  call void @llvm.memcpy(ptr %copy, ptr %data, i64 %size, i1 false)
  br label %done
done:
  ret ptr %copy
}

define void @tenloom_release(ptr %result) {
  call void @free(ptr %result)
  ret void
}
