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
// Defined by the host: CELLS, THREADS, BEST_HITS, and PORTABLE to avoid Hopper's instructions.

constexpr int LETTERS = 21;
constexpr int LANES = 64;
constexpr int QUADS = CELLS / 4;
constexpr unsigned WHOLE_WARP = 0xffffffffu;
// Brings any 16-bit H to zero.
constexpr short BARRIER = -32768;
// H grows by 11 at most, so it cannot wrap without first reaching this.
constexpr int MAY_HAVE_WRAPPED = 32767 - 11;

struct Lane {
    int query, start, length;
};

#if __CUDA_ARCH__ >= 900 && !defined(PORTABLE)
// max(h + s, s, 0), which is max(h + s, 0) since h is never negative. It needs no register of zeros.
__device__ __forceinline__ unsigned add_and_clamp(unsigned h, unsigned s) { return __viaddmax_s16x2_relu(h, s, s); }
__device__ __forceinline__ unsigned largest(unsigned a, unsigned b, unsigned c) { return __vimax3_s16x2(a, b, c); }
#else
__device__ __forceinline__ unsigned add_and_clamp(unsigned h, unsigned s) { return __vmaxs2(__vadd2(h, s), 0u); }
__device__ __forceinline__ unsigned largest(unsigned a, unsigned b, unsigned c) { return __vmaxs2(a, __vmaxs2(b, c)); }
#endif

// Word c of thread t goes to [letter][c / 4][t], so that a warp reads 16 bytes a thread without bank conflicts.
__device__ void build_profile(unsigned* profile, const short* matrix, const Lane* lanes, const unsigned char* queries) {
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
template <bool CHAINED>
__device__ __forceinline__ unsigned sweep(const uint4* column, const unsigned* __restrict__ target, int words,
                                          uint2* carry, bool reads_carry, bool writes_carry) {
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
extern "C" __global__ void __launch_bounds__(THREADS, 2)
score_tiles(const unsigned char* __restrict__ queries, const Lane* __restrict__ lanes,
            const int* __restrict__ chain_starts, int chains, const unsigned* __restrict__ targets,
            const long long* __restrict__ target_starts, const int* __restrict__ order,
            const long long* __restrict__ words_before, const int* __restrict__ chunk_starts, int chunks,
            const signed char* __restrict__ blosum, uint2* carries, long long carry_words, unsigned* next_item,
            int* scores, long long target_count) {
    extern __shared__ uint4 profile[];
    __shared__ short matrix[(LETTERS + 1) * LETTERS];
    __shared__ unsigned shared_item;
    __shared__ int next_target;
    const int thread = threadIdx.x % 32;
    for (int i = threadIdx.x; i < (LETTERS + 1) * LETTERS; i += THREADS)
        matrix[i] = i < LETTERS * LETTERS ? blosum[i] : BARRIER;

    while (true) {
        if (threadIdx.x == 0) shared_item = atomicAdd(next_item, 1);
        __syncthreads();
        const int chain = shared_item / chunks, chunk = shared_item % chunks;
        if (chain >= chains) return;
        const int first_tile = chain_starts[chain], last_tile = chain_starts[chain + 1] - 1;
        const int first_target = chunk_starts[chunk], end_target = chunk_starts[chunk + 1];

        for (int tile = first_tile; tile <= last_tile; ++tile) {
            const Lane* tile_lanes = lanes + (long long)tile * LANES;
            build_profile(reinterpret_cast<unsigned*>(profile), matrix, tile_lanes, queries);
            if (threadIdx.x == 0) next_target = first_target;
            __syncthreads();
            while (true) {
                const int rank = __shfl_sync(WHOLE_WARP, thread == 0 ? atomicAdd(&next_target, 1) : 0, 0);
                if (rank >= end_target) break;
                const int index = order[rank];
                const unsigned* target = targets + target_starts[index] / 4;
                const int words = words_before[rank + 1] - words_before[rank];
                uint2* carry = carries + blockIdx.x * carry_words + (words_before[rank] - words_before[first_target]);
                const unsigned best =
                    first_tile == last_tile
                        ? sweep<false>(profile + thread, target, words, nullptr, false, false)
                        : sweep<true>(profile + thread, target, words, carry, thread == 0 && tile > first_tile,
                                      thread == 0 && tile < last_tile);
                // A lane without residues has a best of zero, so its query does not matter.
                if (best & 0xffff) atomicMax(scores + tile_lanes[thread].query * target_count + index, int(best & 0xffff));
                if (best >> 16) atomicMax(scores + tile_lanes[32 + thread].query * target_count + index, int(best >> 16));
            }
            __syncthreads();
        }
    }
}

// Scores again in 32 bits, a diagonal a thread, the rare pairs that may have left 16. Block x takes one long query.
extern "C" __global__ void rescore_wrapped(const unsigned char* queries, const Lane* long_queries,
                                           const unsigned char* targets, const long long* target_starts,
                                           const int* order, int long_targets, const signed char* blosum, int* scores,
                                           long long target_count) {
    const Lane query = long_queries[blockIdx.x];
    for (int rank = blockIdx.y; rank < long_targets; rank += gridDim.y) {
        const int index = order[rank];
        int* score = scores + query.query * target_count + index;
        if (*score < MAY_HAVE_WRAPPED) continue;
        const unsigned char* target = targets + target_starts[index];
        const int length = target_starts[index + 1] - target_starts[index];
        int best = 0;
        for (int offset = 1 - query.length + int(threadIdx.x); offset < length; offset += blockDim.x) {
            int h = 0;
            for (int i = max(0, -offset); i < min(query.length, length - offset); ++i) {
                h = max(0, h + blosum[queries[query.start + i] * LETTERS + target[i + offset]]);
                best = max(best, h);
            }
        }
        // A wrapped score is never above the true one.
        atomicMax(score, best);
    }
}

// Distinct for each target, and larger for a higher score and then for an earlier target.
__device__ __forceinline__ unsigned long long rank_key(int score, unsigned index) {
    return (unsigned long long)score << 32 | ~index;
}

// One block a query: finds the key of its last hit a byte at a time, gathers the keys from there up, and sorts them.
extern "C" __global__ void select_best(const int* scores, long long target_count, int hits, int* hit_targets,
                                       int* hit_scores) {
    __shared__ unsigned counts[256];
    __shared__ unsigned long long lowest, kept[BEST_HITS];
    __shared__ int wanted, gathered;
    const int* row = scores + blockIdx.x * target_count;
    if (threadIdx.x == 0) lowest = 0, wanted = hits, gathered = 0;

    for (int shift = 48; shift >= 0; shift -= 8) {
        for (int digit = threadIdx.x; digit < 256; digit += blockDim.x) counts[digit] = 0;
        __syncthreads();
        for (unsigned index = threadIdx.x; index < target_count; index += blockDim.x) {
            const unsigned long long key = rank_key(row[index], index);
            if ((key ^ lowest) >> (shift + 8) == 0) atomicAdd(&counts[key >> shift & 255], 1);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            int digit = 255;
            for (; counts[digit] < wanted; --digit) wanted -= counts[digit];
            lowest |= (unsigned long long)digit << shift;
        }
        __syncthreads();
    }
    for (unsigned index = threadIdx.x; index < target_count; index += blockDim.x) {
        const unsigned long long key = rank_key(row[index], index);
        if (key >= lowest) kept[atomicAdd(&gathered, 1)] = key;
    }
    __syncthreads();
    for (int hit = threadIdx.x; hit < hits; hit += blockDim.x) {
        int place = 0;
        for (int other = 0; other < hits; ++other) place += kept[other] > kept[hit];
        hit_targets[(long long)blockIdx.x * hits + place] = ~unsigned(kept[hit]);
        hit_scores[(long long)blockIdx.x * hits + place] = kept[hit] >> 32;
    }
}
