// A whole substep in one kernel, so that each field crosses the memory bus once: stresses, one velocity, the other.
//
// A thread has one cell, and each stage hands its results to the next through shared memory. A stage needs its
// neighbours' results, so blocks overlap: the outermost threads work only for those inside. The new state goes to a
// second buffer, since other blocks still read the old one.
//
// The operations and their order are those of physics.py, and nothing is contracted, so the bits are the same.
// kernel_source.py defines BLOCK_X, BLOCK_Y, the constants of physics.py, and the fields' places in their stacks.

constexpr int THREADS = BLOCK_X * BLOCK_Y;

struct Shared {
    // The first index is 0 for what belongs to u, and 1 for v.
    double velocity[2][THREADS], ocean[2][THREADS], normal[2][THREADS];
    double s12[THREADS], alpha[THREADS], mass[THREADS], concentration[THREADS];
};

__device__ __forceinline__ void prefetch(const double* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Unlike fmax and fmin, these keep a NaN, as NumPy does.
__device__ __forceinline__ double at_least(double value, double least) { return value < least ? least : value; }
__device__ __forceinline__ double at_most(double value, double most) { return value > most ? most : value; }

__device__ __forceinline__ double mean(double a, double b, double c, double d) { return 0.25 * ((a + b) + (c + d)); }

__device__ __forceinline__ double mean_of_four(const double* cell, int along, int across) {
    return mean(cell[0], cell[along], cell[across], cell[across + along]);
}

// The strain rates around one cell. The compiler loads each velocity once, however often it is named.
struct Strain {
    const double *u, *v;
    int pitch;
    __device__ double at(const double* field, int y, int x) const { return (field + y * pitch)[x]; }
    __device__ double e11(int y, int x) const { return (at(u, y, x + 1) - at(u, y, x)) * PER_CELL; }
    __device__ double e22(int y, int x) const { return (at(v, y + 1, x) - at(v, y, x)) * PER_CELL; }
    __device__ double e12(int y, int x) const {
        return ((at(u, y, x) - at(u, y - 1, x)) + (at(v, y, x) - at(v, y, x - 1))) * (0.5 * PER_CELL);
    }
};

__device__ __forceinline__ double delta_squared(double e11, double e22, double e12) {
    const double divergence = e11 + e22, tension = e11 - e22;
    return divergence * divergence + (tension * tension + 4 * (e12 * e12)) * PER_E2;
}

struct Viscosity {
    double delta, zeta, alpha;
    __device__ Viscosity(double squared, double strength, double mass)
        : delta(at_least(sqrt(squared), LEAST_DELTA)),
          zeta(strength / (2 * delta)),
          alpha(at_most(at_least(sqrt(ALPHA_SCALE * zeta / mass), LEAST_ALPHA), MOST_ALPHA)) {}
};

template <int OWN>
__device__ __forceinline__ double new_velocity(const Shared& shared, int thread, double wind, double at_start) {
    constexpr int along = OWN == U ? 1 : BLOCK_X, across = OWN == U ? BLOCK_X : 1;
    constexpr double coriolis = OWN == U ? CORIOLIS : -CORIOLIS;
    const int behind = thread - along;
    const double own = shared.velocity[OWN][thread], ocean = shared.ocean[OWN][thread];

    const double per_mass = 1 / (0.5 * (shared.mass[thread] + shared.mass[behind]));
    const double concentration = 0.5 * (shared.concentration[thread] + shared.concentration[behind]);
    const double tau = STEP_S / (0.5 * (shared.alpha[thread] + shared.alpha[behind]));
    const double sideways = mean_of_four(&shared.velocity[1 - OWN][thread], -along, across);
    const double slip = ocean - own;
    const double side_slip = mean_of_four(&shared.ocean[1 - OWN][thread], -along, across) - sideways;
    const double drag = DRAG * sqrt(slip * slip + side_slip * side_slip) * concentration * per_mass;
    const double pull = shared.normal[OWN][thread] - shared.normal[OWN][behind];
    const double force = (pull + (shared.s12[thread + across] - shared.s12[thread])) * PER_CELL;
    const double push =
        coriolis * sideways + (force + concentration * wind) * per_mass + drag * ocean + (at_start - own) * PER_STEP;
    return (own + tau * push) / (1 + tau * drag);
}

// Writes all cells but the `unused` outermost on each side, of which there are at least two.
template <int FIRST>
__device__ __forceinline__ void substep(const double* __restrict__ state, const double* __restrict__ forcing,
                                        const double* __restrict__ at_start, double* __restrict__ next, int rows,
                                        int columns, int unused) {
    constexpr int SECOND = 1 - FIRST;
    __shared__ Shared shared;
    const int tx = threadIdx.x, ty = threadIdx.y, thread = ty * BLOCK_X + tx;
    const int x = unused - 1 + blockIdx.x * (BLOCK_X - 2) + tx, end_x = columns - unused;
    const int y = unused - 1 + blockIdx.y * (BLOCK_Y - 2) + ty, end_y = rows - unused;
    const bool writes = tx > 0 && tx < BLOCK_X - 1 && ty > 0 && ty < BLOCK_Y - 1 && x < end_x && y < end_y;
    // Threads past the end repeat the last cell that is needed.
    const int cell = min(y, end_y) * columns + min(x, end_x);
    const long long field = (long long)rows * columns;
    state += cell, forcing += cell, at_start += cell, next += cell;

    // There are too few registers to start all loads at once. This way, a block waits for the memory only once.
    for (int index = 0; index <= S12; ++index) prefetch(state + index * field);
    for (int index = 0; index <= OCEAN_V; ++index) prefetch(forcing + index * field);
    for (int index = 0; index <= V; ++index) prefetch(at_start + index * field);

    const double s11 = state[S11 * field], s22 = state[S22 * field], s12 = state[S12 * field];
    const double wind[2] = {forcing[WIND_U * field], forcing[WIND_V * field]};
    const double start[2] = {at_start[U * field], at_start[V * field]};
    const double ocean_u = forcing[OCEAN_U * field], ocean_v = forcing[OCEAN_V * field];
    const double concentration = forcing[CONCENTRATION * field];
    const double strength = forcing[STRENGTH * field], mass = forcing[MASS * field];
    const double corner_strength = mean_of_four(forcing + STRENGTH * field, -1, -columns);
    const double corner_mass = mean_of_four(forcing + MASS * field, -1, -columns);
    const Strain strain{state + U * field, state + V * field, columns};
    const double e11 = strain.e11(0, 0), e22 = strain.e22(0, 0), e12 = strain.e12(0, 0);
    const double centre_e12 = mean(e12, strain.e12(0, 1), strain.e12(1, 0), strain.e12(1, 1));
    const double corner_e11 = mean(e11, strain.e11(0, -1), strain.e11(-1, 0), strain.e11(-1, -1));
    const double corner_e22 = mean(e22, strain.e22(0, -1), strain.e22(-1, 0), strain.e22(-1, -1));
    const double centre_squared = delta_squared(e11, e22, centre_e12);
    const double corner_squared = delta_squared(corner_e11, corner_e22, e12);
    shared.velocity[U][thread] = *strain.u;
    shared.velocity[V][thread] = *strain.v;
    shared.ocean[U][thread] = ocean_u;
    shared.ocean[V][thread] = ocean_v;
    shared.mass[thread] = mass;
    shared.concentration[thread] = concentration;

    const Viscosity centre(centre_squared, strength, mass);
    const double eta = centre.zeta * PER_E2;
    const double pressure = strength * centre.delta / (centre.delta + LEAST_DELTA);
    const double diagonal = (centre.zeta - eta) * (e11 + e22) - 0.5 * pressure;
    const double share = 1 / centre.alpha;
    shared.alpha[thread] = centre.alpha;
    shared.normal[U][thread] = s11 + (2 * eta * e11 + diagonal - s11) * share;
    shared.normal[V][thread] = s22 + (2 * eta * e22 + diagonal - s22) * share;

    const Viscosity corner(corner_squared, corner_strength, corner_mass);
    shared.s12[thread] = s12 + (2 * (corner.zeta * PER_E2) * e12 - s12) * (1 / corner.alpha);
    __syncthreads();

    // In place: of this velocity, a thread reads only its own cell.
    if (FIRST == U ? tx > 0 && ty < BLOCK_Y - 1 : ty > 0 && tx < BLOCK_X - 1)
        shared.velocity[FIRST][thread] = new_velocity<FIRST>(shared, thread, wind[FIRST], start[FIRST]);
    __syncthreads();

    if (!writes) return;
    next[S11 * field] = shared.normal[U][thread];
    next[S22 * field] = shared.normal[V][thread];
    next[S12 * field] = shared.s12[thread];
    next[FIRST * field] = shared.velocity[FIRST][thread];
    next[SECOND * field] = new_velocity<SECOND>(shared, thread, wind[SECOND], start[SECOND]);
}

// Two blocks on a multiprocessor: one computes while the other waits for memory.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    substep_u_first(const double* __restrict__ state, const double* __restrict__ forcing,
                    const double* __restrict__ at_start, double* __restrict__ next, int rows, int columns, int unused) {
    substep<U>(state, forcing, at_start, next, rows, columns, unused);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    substep_v_first(const double* __restrict__ state, const double* __restrict__ forcing,
                    const double* __restrict__ at_start, double* __restrict__ next, int rows, int columns, int unused) {
    substep<V>(state, forcing, at_start, next, rows, columns, unused);
}
