// The reference and the tolerances of check.py, where the weights already are. It is never timed, and uses nothing
// that the sort or the update has worked out.

constexpr unsigned LANE_COLUMNS = (DIM + LANES - 1) / LANES;
constexpr double FP32_EPSILON = 1.0 / (1 << 23);

// 0 past the end of the row.
__device__ double value_at(const void* rows, size_t row, unsigned lane_column) {
    const unsigned column = lane_column * LANES + lane();
    if (column >= DIM) return 0;
    const size_t at = row * DIM + column;
    return IS_HALF ? from_half(static_cast<const unsigned short*>(rows)[at]) : static_cast<const float*>(rows)[at];
}

__device__ unsigned first_not_below(const long long* keys, unsigned count, long long key) {
    unsigned low = 0, high = count;
    while (low < high) {
        const unsigned middle = low + (high - low) / 2;
        if (keys[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

// A warp takes a row. `keys` and `counts` are those of count_uses().
extern "C" __global__ void screen_table(const long long* keys, const long long* counts, unsigned key_count,
                                        const void* gradients, const void* initial, const void* weights,
                                        const float* state, unsigned table, unsigned rows, unsigned steps,
                                        double stored_error, unsigned* is_doubted) {
    const unsigned block_warps = blockDim.x / LANES, warps = gridDim.x * block_warps;
    for (unsigned place = blockIdx.x * block_warps + warp(); place < rows; place += warps) {
        const long long row = static_cast<long long>(table) * rows + place, first_key = row * PATTERN_ROWS;
        double sums[LANE_COLUMNS] = {}, uses = 0, squares = 0;
        unsigned at = first_not_below(keys, key_count, first_key);
        for (; at < key_count && keys[at] < first_key + PATTERN_ROWS; ++at) {
            uses += counts[at];
#pragma unroll
            for (unsigned i = 0; i < LANE_COLUMNS; ++i)
                sums[i] += counts[at] * value_at(gradients, keys[at] - first_key, i);
        }
#pragma unroll
        for (unsigned i = 0; i < LANE_COLUMNS; ++i) squares += sums[i] * sums[i];
        for (unsigned distance = 1; distance < LANES; distance *= 2)
            squares += __shfl_xor_sync(ALL_LANES, squares, distance);

        const double mean_square = squares / DIM, error = FP32_EPSILON / 2 * uses * (4 + sqrt(mean_square));
        double expected_state = 0, rate = 0;
        for (unsigned step = 0; step < steps; ++step) {
            expected_state += mean_square;
            rate += LEARNING_RATE / (sqrt(expected_state) + EPSILON);
        }
        double allowed = steps * error * (2 * sqrt(mean_square) + error) + 32 * FP32_EPSILON * expected_state;
        bool is_right = fabs(state[row] - expected_state) <= allowed;
        allowed = 4 * rate * error + steps * stored_error * (uses > 0);
#pragma unroll
        for (unsigned i = 0; i < LANE_COLUMNS; ++i) {
            const double expected = value_at(initial, row % PATTERN_ROWS, i) - rate * sums[i];
            is_right &= fabs(value_at(weights, row, i) - expected) <= allowed;
        }
        if (!is_right) is_doubted[table] = 1;
    }
}
