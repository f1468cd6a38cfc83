//! Which vector instructions the loops use.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd, dispatch};

/// Names a lesser instruction set than the CPU's best, to measure it.
const OVERRIDE_VARIABLE: &str = "LINDEL_SIMD";

/// One of the sets that the loops are compiled for.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    level: Level,
}

impl InstructionSet {
    /// What this CPU offers, best first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("avx512", best.as_avx512().map(Simd::level)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("baseline", Some(dispatch!(best, simd => Simd::level(simd))))];
        levels
            .into_iter()
            .filter_map(|(name, level)| {
                Some(Self {
                    name,
                    level: level?,
                })
            })
            .collect()
    }

    /// The best that this CPU offers, unless the environment names another.
    pub fn current() -> Self {
        static CURRENT: LazyLock<InstructionSet> = LazyLock::new(|| {
            let available = InstructionSet::available();
            let wanted = std::env::var(OVERRIDE_VARIABLE).unwrap_or_default();
            *available
                .iter()
                .find(|set| set.name == wanted)
                .unwrap_or(&available[0])
        });
        *CURRENT
    }

    /// As the benchmarks call it.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// For `fearless_simd` to dispatch on.
    pub fn level(self) -> Level {
        self.level
    }

    /// Compiles the plain loops in `work`, which must be `#[inline(always)]`, for every set and runs this one's.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        dispatch!(self.level, _ => work())
    }
}

/// Asks for the cache lines of `bytes` bytes from an address on, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<S: Simd>(simd: S, address: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn request(_sse2: Sse2, address: *const u8) {
                _mm_prefetch::<_MM_HINT_T0>(address.cast());
            }
        );
        const LINE_BYTES: usize = 64;
        for line in 0..bytes.div_ceil(LINE_BYTES) {
            request(sse2, address.wrapping_add(line * LINE_BYTES));
        }
    }
}

/// Evaluates an expression with its loops vectorised for the current [`InstructionSet`].
#[macro_export]
macro_rules! vectorised {
    ($work:expr) => {
        $crate::curve::InstructionSet::current().run(
            #[inline(always)]
            || $work,
        )
    };
}
