"""Cheaper forms of the parts of numba's runtime that a rule's small lists and loops spend their time in.

numba counts references atomically and out of line, and a list costs it two allocations and one more as it grows. Here
the counts are plain, since no counted object passes between our threads, and a short list lies in one block with its
count. They must replace numba's in a whole module, and stay internal to it.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import RuntimeLinker

# A `%Block` is numba's MemInfo. Its data follows it in memory for as long as its size is ROOM.
_ROOM = 464
_DEFINITIONS = """
%Block = type { i64, ptr, ptr, ptr, i64, ptr }  ; count, destructor, the destructor's argument, data, size, allocator

declare void @NRT_MemInfo_call_dtor(ptr) cold
declare ptr @NRT_Allocate(i64)
declare void @NRT_Free(ptr)
declare i64 @llvm.umax.i64(i64, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @NRT_incref(ptr %block) {
  %uncounted = icmp eq ptr %block, null
  br i1 %uncounted, label %done, label %count
count:
  %before = load i64, ptr %block
  %after = add i64 %before, 1
  store i64 %after, ptr %block
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %block) {
  %uncounted = icmp eq ptr %block, null
  br i1 %uncounted, label %done, label %count
count:
  %before = load i64, ptr %block
  %after = sub i64 %before, 1
  store i64 %after, ptr %block
  %unused = icmp eq i64 %after, 0
  br i1 %unused, label %destroy, label %done
destroy:
  call void @NRT_MemInfo_call_dtor(ptr %block)
  br label %done
done:
  ret void
}

define private void @destroy(ptr %data, i64 %size, ptr %release_items) {
  call void %release_items(ptr %data)
  %inside = icmp eq i64 %size, ROOM
  br i1 %inside, label %done, label %free
free:
  call void @NRT_Free(ptr %data)
  br label %done
done:
  ret void
}

define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %release_items) {
  %header = ptrtoint ptr getelementptr (%Block, ptr null, i32 1) to i64
  %bytes = add i64 %header, ROOM
  %block = call ptr @NRT_Allocate(i64 %bytes)
  %no_block = icmp eq ptr %block, null
  br i1 %no_block, label %fail, label %fill
fill:
  %room = getelementptr %Block, ptr %block, i32 1
  %releasing = insertvalue %Block { i64 1, ptr @destroy, ptr null, ptr null, i64 ROOM, ptr null }, ptr %release_items, 2
  %filled = insertvalue %Block %releasing, ptr %room, 3
  store %Block %filled, ptr %block
  %data = call ptr @NRT_MemInfo_varsize_realloc(ptr %block, i64 %size)
  %no_data = icmp eq ptr %data, null
  br i1 %no_data, label %fail, label %done
done:
  ret ptr %block
fail:
  call void @NRT_Free(ptr %block)
  ret ptr null
}

; Gives the block new data outside itself, and leaves the old data to the caller.
define ptr @NRT_MemInfo_varsize_alloc(ptr %block, i64 %wanted) {
  %least = add i64 ROOM, 1
  %size = call i64 @llvm.umax.i64(i64 %wanted, i64 %least)
  %data = call ptr @NRT_Allocate(i64 %size)
  %failed = icmp eq ptr %data, null
  br i1 %failed, label %done, label %keep
keep:
  %data_at = getelementptr %Block, ptr %block, i32 0, i32 3
  store ptr %data, ptr %data_at
  %size_at = getelementptr %Block, ptr %block, i32 0, i32 4
  store i64 %size, ptr %size_at
  br label %done
done:
  ret ptr %data
}

define void @NRT_MemInfo_varsize_free(ptr %block, ptr %data) {
  %room = getelementptr %Block, ptr %block, i32 1
  %inside = icmp eq ptr %data, %room
  br i1 %inside, label %done, label %free
free:
  call void @NRT_Free(ptr %data)
  br label %done
done:
  ret void
}

; It never shrinks, and it at least doubles.
define ptr @NRT_MemInfo_varsize_realloc(ptr %block, i64 %wanted) {
  %data_at = getelementptr %Block, ptr %block, i32 0, i32 3
  %old = load ptr, ptr %data_at
  %size_at = getelementptr %Block, ptr %block, i32 0, i32 4
  %size = load i64, ptr %size_at
  %fits = icmp ule i64 %wanted, %size
  br i1 %fits, label %stay, label %grow
stay:
  ret ptr %old
grow:
  %doubled = shl i64 %size, 1
  %larger = call i64 @llvm.umax.i64(i64 %wanted, i64 %doubled)
  %new = call ptr @NRT_MemInfo_varsize_alloc(ptr %block, i64 %larger)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %move
move:
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %size, i1 false)
  call void @NRT_MemInfo_varsize_free(ptr %block, ptr %old)
  br label %done
done:
  ret ptr %new
}
""".replace("ROOM", str(_ROOM))


def replace_runtime(module: Any) -> None:
    """Call this on a module that is linked with all its callees, before it is optimised."""
    if any(each.is_declaration and each.name.startswith(RuntimeLinker.PREFIX) for each in module.global_variables):
        return  # it may pass a list to code outside itself
    ours = binding.parse_assembly(_DEFINITIONS)
    ours.triple, ours.data_layout = module.triple, module.data_layout
    names = [each.name for each in ours.functions if each.name.startswith("NRT_") and not each.is_declaration]
    module.link_in(ours)
    for name in names:
        module.get_function(name).linkage = "internal"
