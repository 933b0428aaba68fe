// Finds lanes that meet in shared memory with no __syncwarp between them. A vote or a shuffle makes
// lanes wait for each other, but orders no memory, so running them in turn cannot show such a fault.
//
// With -fsanitize=thread, g++ calls a hook before each load and store. These hooks stand in for the
// sanitizer's own library.
#ifdef __SANITIZE_THREAD__
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline))
#else
#define UNWATCHED
#endif

// Shared memory is the library's static data.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

namespace emulator {

enum Access { READ, WRITE, ATOMIC };

// The lanes that have touched a byte since the barrier with this number.
struct Touches {
  unsigned barrier, lanes[3];
};

constexpr int HOST = 32;
static int current = HOST, races;
static unsigned barriers;

UNWATCHED static void touch(const void* address, unsigned long size, Access access) {
#ifdef __SANITIZE_THREAD__
  static Touches* bytes = (Touches*)calloc(_end - __bss_start, sizeof(Touches));
  if (current == HOST || address < __bss_start || address >= _end) return;
  for (Touches *byte = bytes + ((const char*)address - __bss_start); size--; byte++) {
    if (byte->barrier != barriers) *byte = {barriers};
    unsigned clashing = byte->lanes[WRITE] | (access == READ ? 0 : byte->lanes[READ]) | (access == ATOMIC ? 0 : byte->lanes[ATOMIC]);
    races += (clashing & ~(1u << current)) != 0;
    byte->lanes[access] |= 1u << current;
  }
#endif
}

}  // namespace emulator

#define HOOK extern "C" __attribute__((visibility("hidden"))) UNWATCHED void
#define HOOKS(size)                                                            \
  HOOK __tsan_read##size(void* at) { emulator::touch(at, size, emulator::READ); } \
  HOOK __tsan_write##size(void* at) { emulator::touch(at, size, emulator::WRITE); }

#ifdef __SANITIZE_THREAD__
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
HOOK __tsan_read_range(void* at, unsigned long size) { emulator::touch(at, size, emulator::READ); }
HOOK __tsan_write_range(void* at, unsigned long size) { emulator::touch(at, size, emulator::WRITE); }
HOOK __tsan_init() {}
#endif
