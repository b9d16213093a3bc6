#pragma once

/// For small functions that run once per record, which GCC stops inlining in large translation units.
#if defined(__OPTIMIZE__)
#define RK_INLINE __attribute__((always_inline))
#else
#define RK_INLINE
#endif
