; Printing to standard output, in the forms that MLIR's runner uses.

@text.header = internal constant [63 x i8] c"Unranked Memref base@ = %p rank = %lld offset = %lld sizes = [\00"
@text.strides = internal constant [14 x i8] c"] strides = [\00"
@text.data = internal constant [11 x i8] c"] data = \0A\00"
@text.number = internal constant [7 x i8] c", %lld\00"
@text.indent = internal constant [8 x i8] c", %s%*s\00"
@text.newline = internal constant [2 x i8] c"\0A\00"
@text.open = internal constant [2 x i8] c"[\00"
@text.close = internal constant [2 x i8] c"]\00"
@text.none = internal constant [1 x i8] c"\00"

declare i32 @dprintf(i32, ptr, ...)
declare i32 @fflush(ptr)

; What a C function printed earlier may still be in the C library's buffer, so that goes first.
define void @tenloom_print_integer(ptr %format, i64 %value) {
  call i32 @fflush(ptr null)
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr %format, i64 %value)
  ret void
}

define void @tenloom_print_float(ptr %format, double %value) {
  call i32 @fflush(ptr null)
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr %format, double %value)
  ret void
}

define internal void @print_numbers(ptr %numbers, i64 %count, ptr %end) {
entry:
  br label %next
next:
  %at = phi i64 [ 0, %entry ], [ %after, %print ]
  %more = icmp slt i64 %at, %count
  br i1 %more, label %print, label %done
print:
  %first = icmp eq i64 %at, 0
  %skipped = select i1 %first, i64 2, i64 0 ; the comma and its space
  %format = getelementptr i8, ptr @text.number, i64 %skipped
  %field = getelementptr i64, ptr %numbers, i64 %at
  %number = load i64, ptr %field
  call void @tenloom_print_integer(ptr %format, i64 %number)
  %after = add i64 %at, 1
  br label %next
done:
  call void @tenloom_print_integer(ptr %end, i64 0)
  ret void
}

; The elements from `position` on, along `axis` and those after it. The strides follow the sizes.
define internal void @print_axes(ptr %print, ptr %memory, ptr %sizes, i64 %rank, i64 %axis, i64 %position) {
entry:
  %is.element = icmp eq i64 %axis, %rank
  br i1 %is.element, label %element, label %open
element:
  call ptr %print(ptr %memory, i64 %position)
  ret void
open:
  %size.field = getelementptr i64, ptr %sizes, i64 %axis
  %stride.field = getelementptr i64, ptr %size.field, i64 %rank
  %size = load i64, ptr %size.field
  %stride = load i64, ptr %stride.field
  %inner = add i64 %axis, 1
  %is.last = icmp eq i64 %inner, %rank
  %break = select i1 %is.last, ptr @text.none, ptr @text.newline
  %width = trunc i64 %inner to i32
  call void @tenloom_print_integer(ptr @text.open, i64 0)
  %is.empty = icmp slt i64 %size, 1
  br i1 %is.empty, label %close, label %part
part:
  %at = phi i64 [ 0, %open ], [ %after, %separate ]
  %step = mul i64 %at, %stride
  %start = add i64 %position, %step
  call void @print_axes(ptr %print, ptr %memory, ptr %sizes, i64 %rank, i64 %inner, i64 %start)
  %after = add i64 %at, 1
  %more = icmp slt i64 %after, %size
  br i1 %more, label %separate, label %close
separate:
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @text.indent, ptr %break, i32 %width, ptr @text.none)
  br label %part
close:
  call void @tenloom_print_integer(ptr @text.close, i64 0)
  ret void
}

; `record` is a memref of unknown rank, and `print(memory, position)` prints one of its elements.
define void @tenloom_print_memref(ptr %record, ptr %print) {
entry:
  %memory.field = getelementptr i64, ptr %record, i64 2
  %offset.field = getelementptr i64, ptr %record, i64 3
  %sizes = getelementptr i64, ptr %record, i64 4
  %rank = load i64, ptr %record
  %memory = load ptr, ptr %memory.field
  %offset = load i64, ptr %offset.field
  %strides = getelementptr i64, ptr %sizes, i64 %rank
  call i32 @fflush(ptr null)
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @text.header, ptr %memory, i64 %rank, i64 %offset)
  call void @print_numbers(ptr %sizes, i64 %rank, ptr @text.strides)
  call void @print_numbers(ptr %strides, i64 %rank, ptr @text.data)
  %is.scalar = icmp eq i64 %rank, 0
  %before = select i1 %is.scalar, ptr @text.open, ptr @text.none
  %after = select i1 %is.scalar, ptr @text.close, ptr @text.none
  call void @tenloom_print_integer(ptr %before, i64 0)
  call void @print_axes(ptr %print, ptr %memory, ptr %sizes, i64 %rank, i64 0, i64 %offset)
  call void @tenloom_print_integer(ptr %after, i64 0)
  call void @tenloom_print_integer(ptr @text.newline, i64 0)
  ret void
}
