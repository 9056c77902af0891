// The gapless filter: H(i, j) = max(0, H(i-1, j-1) + S(query[i], target[j])).
//
// A lane is CELLS consecutive positions of one query. A tile is 64 lanes, from as many queries as fit, and its
// profile (the score of each position with each letter) sits in shared memory. One warp sweeps one target through
// a tile. Thread t keeps lane t in the low halves of its registers and lane 32 + t in the high halves, so a step
// along the target is a shift by one register and one shuffle. The limit is reading the profile: 64 cells a clock.
//
// A query that is longer than a tile runs on through a chain of tiles, which one block takes in turn for a chunk
// of targets, handing the last cell of each column to the next tile.
//
// shard.py defines CAPABILITY, THREADS, RESCORE_THREADS, SELECT_THREADS, BEST_HITS, EXACT_BELOW and BLOSUM.

constexpr int LETTERS = 21;
constexpr int LANES = 64;
constexpr unsigned WHOLE_WARP = 0xffffffffu;
// Brings any H to zero: 16-bit integers end below it, and a half stops growing there, since its steps are 32.
constexpr int BARRIER = -32768;

__device__ const signed char blosum[LETTERS * LETTERS] = {BLOSUM};

struct Lane {
    int query, start, length;
};

// As slabs.py writes it. Starts count words of four residues.
struct Slab {
    const unsigned *starts, *indices, *chunk_starts, *residues;
    __device__ Slab(const unsigned* words, int targets, int chunks)
        : starts(words), indices(starts + targets + 1), chunk_starts(indices + targets), residues(chunk_starts + chunks + 1) {}
};

// Arithmetic on two 16-bit cells at once.
#if CAPABILITY >= 90
__device__ __forceinline__ unsigned short to_cell(int score) { return score; }
__device__ __forceinline__ int to_score(unsigned short cell) { return cell; }
// max(h + s, s, 0), which is max(h + s, 0) since h is never negative. It needs no register of zeros.
__device__ __forceinline__ unsigned add_and_clamp(unsigned h, unsigned s) { return __viaddmax_s16x2_relu(h, s, s); }
__device__ __forceinline__ unsigned largest(unsigned a, unsigned b, unsigned c) { return __vimax3_s16x2(a, b, c); }
#else
// Without DPX, pairs of integers take several instructions for each operation, and pairs of halves take one.
__device__ __forceinline__ unsigned short to_cell(int score) {
    unsigned short cell;
    asm("cvt.rn.f16.s32 %0, %1;" : "=h"(cell) : "r"(score));
    return cell;
}
__device__ __forceinline__ int to_score(unsigned short cell) {
    int score;
    asm("cvt.rzi.s32.f16 %0, %1;" : "=r"(score) : "h"(cell));
    return score;
}
__device__ __forceinline__ unsigned larger(unsigned a, unsigned b) {
    unsigned result;
#if CAPABILITY >= 80
    asm("max.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return result;
#else
    asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return (a & result) | (b & ~result);
#endif
}
__device__ __forceinline__ unsigned add_and_clamp(unsigned h, unsigned s) {
    unsigned result;
#if CAPABILITY >= 80
    constexpr unsigned ONES = 0x3c003c00u;
    asm("fma.rn.relu.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(h), "r"(ONES), "r"(s));
    return result;
#else
    asm("add.rn.f16x2 %0, %1, %2;" : "=r"(result) : "r"(h), "r"(s));
    return larger(result, 0);
#endif
}
__device__ __forceinline__ unsigned largest(unsigned a, unsigned b, unsigned c) { return larger(a, larger(b, c)); }
#endif

// Word c of thread t goes to [letter][c / 4][t], so that a warp reads 16 bytes a thread without bank conflicts.
template <int CELLS>
__device__ void build_profile(unsigned* profile, const unsigned short* matrix, const Lane* lanes, const unsigned char* queries) {
    for (int word = threadIdx.x; word < 32 * CELLS; word += THREADS) {
        const int thread = word / 4 % 32, cell = word / 128 * 4 + word % 4;
        const Lane low = lanes[thread], high = lanes[32 + thread];
        const int low_row = (cell < low.length ? queries[low.start + cell] : LETTERS) * LETTERS;
        const int high_row = (cell < high.length ? queries[high.start + cell] : LETTERS) * LETTERS;
        for (int letter = 0; letter < LETTERS; ++letter)
            profile[letter * 32 * CELLS + word] = __byte_perm(matrix[low_row + letter], matrix[high_row + letter], 0x5410);
    }
}

// Returns the best H of this thread's two lanes. `carry` has four 16-bit cells for each word of the target.
template <int CELLS, bool CHAINED>
__device__ __forceinline__ unsigned sweep(const uint4* column, const unsigned* __restrict__ target, int words,
                                          uint2* carry, bool reads_carry, bool writes_carry) {
    constexpr int QUADS = CELLS / 4;
    const int thread = threadIdx.x % 32;
    // Thread 0 goes on from the previous tile in its low half, and from thread 31's low half in its high half.
    const unsigned splice[2] = {thread ? 0x3210u : 0x1054u, thread ? 0x3210u : 0x1076u};
    unsigned h[CELLS] = {};
    unsigned best = 0;
    unsigned next_letters = target[0];
    uint2 next_carried = CHAINED && reads_carry ? carry[0] : make_uint2(0, 0);
#pragma unroll 1
    for (int word = 0; word < words; ++word) {
        // Both buffers have a spare entry at their end, for this read ahead.
        const unsigned letters = next_letters;
        const uint2 carried = next_carried;
        next_letters = target[word + 1];
        if (CHAINED && reads_carry) next_carried = carry[word + 1];
        unsigned passed[4];
#pragma unroll
        for (int step = 0; step < 4; ++step) {
            const uint4* scores = column + __byte_perm(letters, 0, 0x4440 + step) * (QUADS * 32);
            passed[step] = __shfl_sync(WHOLE_WARP, h[CELLS - 1], (thread + 31) % 32);
            const unsigned entering = __byte_perm(passed[step], step < 2 ? carried.x : carried.y, splice[step % 2]);
#pragma unroll
            for (int quad = QUADS - 1; quad >= 0; --quad) {
                const uint4 s = scores[quad * 32];
                unsigned* cell = h + 4 * quad;
                cell[3] = add_and_clamp(cell[2], s.w);
                cell[2] = add_and_clamp(cell[1], s.z);
                cell[1] = add_and_clamp(cell[0], s.y);
                cell[0] = add_and_clamp(quad ? cell[-1] : entering, s.x);
                best = largest(best, cell[3], cell[2]);
                best = largest(best, cell[1], cell[0]);
            }
        }
        if (CHAINED && writes_carry)
            carry[word] = make_uint2(__byte_perm(passed[0], passed[1], 0x7632), __byte_perm(passed[2], passed[3], 0x7632));
    }
    return best;
}

// Blocks take (chain, chunk) pairs from `next_item` until none is left. `scores` must start at zero.
template <int CELLS>
__device__ __forceinline__ void score_tiles(const unsigned char* __restrict__ queries, const Lane* __restrict__ lanes,
                                            const int* __restrict__ chain_starts, int chains, Slab slab, int targets,
                                            int chunks, uint2* carries, unsigned* next_item, int* scores) {
    extern __shared__ uint4 profile[];
    __shared__ unsigned short matrix[(LETTERS + 1) * LETTERS];
    __shared__ unsigned shared_item;
    __shared__ int next_target;
    const int thread = threadIdx.x % 32;
    for (int i = threadIdx.x; i < (LETTERS + 1) * LETTERS; i += THREADS)
        matrix[i] = to_cell(i < LETTERS * LETTERS ? blosum[i] : BARRIER);

    while (true) {
        if (threadIdx.x == 0) shared_item = atomicAdd(next_item, 1);
        __syncthreads();
        const int chain = shared_item / chunks, chunk = shared_item % chunks;
        if (chain >= chains) return;
        const int first_tile = chain_starts[chain], last_tile = chain_starts[chain + 1] - 1;
        const int first_target = slab.chunk_starts[chunk], end_target = slab.chunk_starts[chunk + 1];

        for (int tile = first_tile; tile <= last_tile; ++tile) {
            const Lane* tile_lanes = lanes + tile * LANES;
            build_profile<CELLS>(reinterpret_cast<unsigned*>(profile), matrix, tile_lanes, queries);
            if (threadIdx.x == 0) next_target = first_target;
            __syncthreads();
            while (true) {
                const int target = __shfl_sync(WHOLE_WARP, thread == 0 ? atomicAdd(&next_target, 1) : 0, 0);
                if (target >= end_target) break;
                const unsigned start = slab.starts[target];
                const int words = slab.starts[target + 1] - start;
                const unsigned best =
                    first_tile == last_tile
                        ? sweep<CELLS, false>(profile + thread, slab.residues + start, words, nullptr, false, false)
                        : sweep<CELLS, true>(profile + thread, slab.residues + start, words,
                                             carries + (start - slab.starts[first_target]),
                                             thread == 0 && tile > first_tile, thread == 0 && tile < last_tile);
                // A lane without residues has a best of zero, so its query does not matter.
                if (best & 0xffff) atomicMax(scores + tile_lanes[thread].query * targets + target, to_score(best));
                if (best >> 16) atomicMax(scores + tile_lanes[32 + thread].query * targets + target, to_score(best >> 16));
            }
            __syncthreads();
        }
    }
}

#define SCORE_TILES(CELLS)                                                                                           \
    extern "C" __global__ void __launch_bounds__(THREADS, 2) score_tiles_##CELLS(                                    \
        const unsigned char* __restrict__ queries, const Lane* __restrict__ lanes,                                   \
        const int* __restrict__ chain_starts, int chains, const unsigned* __restrict__ slab, int targets, int chunks, \
        uint2* carries, int carry_words, unsigned* next_item, int* scores) {                                         \
        score_tiles<CELLS>(queries, lanes, chain_starts, chains, Slab(slab, targets, chunks), targets, chunks,       \
                           carries + (long long)blockIdx.x * carry_words, next_item, scores);                        \
    }
SCORE_TILES(8)
SCORE_TILES(16)
SCORE_TILES(24)
SCORE_TILES(32)

// Scores again in 32 bits, a diagonal a thread, the pairs that may have left 16. Blocks in x take the long queries.
// Blocks in y take turns at the long targets, since similar ones are neighbours.
extern "C" __global__ void __launch_bounds__(RESCORE_THREADS)
rescore_inexact(const unsigned char* __restrict__ queries, const Lane* long_queries, const unsigned* __restrict__ words,
                int targets, int chunks, int long_targets, int* scores) {
    __shared__ int inexact[RESCORE_THREADS], found;
    __shared__ signed char matrix[LETTERS * LETTERS];
    const Slab slab(words, targets, chunks);
    const Lane query = long_queries[blockIdx.x];
    int* row = scores + query.query * targets;
    for (int i = threadIdx.x; i < LETTERS * LETTERS; i += RESCORE_THREADS) matrix[i] = blosum[i];

    for (int first = blockIdx.y; first < long_targets; first += gridDim.y * RESCORE_THREADS) {
        if (threadIdx.x == 0) found = 0;
        __syncthreads();
        const int own = first + gridDim.y * threadIdx.x;
        if (own < long_targets && row[own] >= EXACT_BELOW) inexact[atomicAdd(&found, 1)] = own, row[own] = 0;
        __syncthreads();
        for (int pair = 0; pair < found; ++pair) {
            const int target = inexact[pair], length = 4 * (slab.starts[target + 1] - slab.starts[target]);
            const unsigned char* residues = reinterpret_cast<const unsigned char*>(slab.residues + slab.starts[target]);
            int best = 0;
            for (int offset = 1 - query.length + int(threadIdx.x); offset < length; offset += RESCORE_THREADS) {
                int h = 0;
#pragma unroll 4
                for (int i = max(0, -offset); i < min(query.length, length - offset); ++i) {
                    h = max(0, h + matrix[queries[query.start + i] * LETTERS + residues[i + offset]]);
                    best = max(best, h);
                }
            }
            atomicMax(row + target, best);
        }
        __syncthreads();
    }
}

using Key = unsigned long long;
constexpr int KEPT = 4 * SELECT_THREADS;

// A bitonic sort, largest first, of `keys` up to `count`. Zeros fill up the rest.
__device__ void sort_keys(Key* keys, int count) {
    int size = 2;
    while (size < count) size *= 2;
    for (int i = count + threadIdx.x; i < size; i += SELECT_THREADS) keys[i] = 0;
    for (int run = 2; run <= size; run *= 2)
        for (int gap = run / 2; gap; gap /= 2) {
            __syncthreads();
            for (int pair = threadIdx.x; pair < size / 2; pair += SELECT_THREADS) {
                const int i = 2 * pair - (pair & (gap - 1));
                const Key a = keys[i], b = keys[i + gap];
                if ((a < b) == !(i & run)) keys[i] = b, keys[i + gap] = a;
            }
        }
    __syncthreads();
}

// One block a query: merges a slab's scores into the query's best keys so far, and leaves the scores at zero.
// A key is larger for a higher score and then for an earlier target; zero is no hit.
extern "C" __global__ void __launch_bounds__(SELECT_THREADS)
keep_best(const unsigned* __restrict__ words, int targets, int chunks, int* scores, Key* best) {
    __shared__ Key keys[KEPT];
    __shared__ int count;
    const Slab slab(words, targets, chunks);
    int* row = scores + blockIdx.x * targets;
    best += blockIdx.x * BEST_HITS;
    for (int hit = threadIdx.x; hit < BEST_HITS; hit += SELECT_THREADS) keys[hit] = best[hit];
    if (threadIdx.x == 0) count = BEST_HITS;
    Key to_beat = best[BEST_HITS - 1];
    __syncthreads();

    for (int first = 0; first < targets; first += KEPT / 2) {
        for (int target = first + threadIdx.x; target < min(targets, first + KEPT / 2); target += SELECT_THREADS) {
            const Key key = Key(row[target]) << 32 | ~slab.indices[target];
            row[target] = 0;
            if (key > to_beat) keys[atomicAdd(&count, 1)] = key;
        }
        __syncthreads();
        const int gathered = count;
        __syncthreads();
        if (gathered > KEPT / 2 || (first + KEPT / 2 >= targets && gathered > BEST_HITS)) {
            if (threadIdx.x == 0) count = BEST_HITS;
            sort_keys(keys, gathered);
            to_beat = keys[BEST_HITS - 1];
        }
    }
    for (int hit = threadIdx.x; hit < BEST_HITS; hit += SELECT_THREADS) best[hit] = keys[hit];
}
