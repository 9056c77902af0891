// y = a x + y, timed with CUDA events. Prints a line such as "bw=2900.1 GB/s".
//   nvcc -O3 -arch=native -o saxpy saxpy.cu && ./saxpy --size 100000000 --block 256
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int LAUNCHES = 50;

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    exit(1);
}

__global__ void saxpy(long size, float a, const float* x, float* y) {
    const long i = long(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < size) y[i] += a * x[i];
}

long option(int argc, char** argv, const char* name, long otherwise) {
    for (int i = 1; i + 1 < argc; ++i)
        if (!strcmp(argv[i], name)) return atol(argv[i + 1]);
    return otherwise;
}

int main(int argc, char** argv) {
    const long size = option(argc, argv, "--size", 1 << 24), block = option(argc, argv, "--block", 256);
    if (size < 1 || block < 1) {
        fprintf(stderr, "--size and --block must be positive\n");
        return 2;
    }
    const size_t bytes = size * sizeof(float);
    std::vector<float> host(size);
    for (long i = 0; i < size; ++i) host[i] = i % 1000;
    float *x, *y;
    check(cudaMalloc(&x, bytes));
    check(cudaMalloc(&y, bytes));
    check(cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemset(y, 0, bytes));

    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    // Launch 0 loads the kernel, and is not timed.
    for (int launch = 0; launch <= LAUNCHES; ++launch) {
        if (launch == 1) check(cudaEventRecord(start));
        saxpy<<<(size + block - 1) / block, block>>>(size, 2.0f, x, y);
        check(cudaGetLastError());
    }
    check(cudaEventRecord(end));
    check(cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost));
    for (long i = 0; i < size; ++i) {
        if (host[i] != 2.0f * (LAUNCHES + 1) * (i % 1000)) {
            fprintf(stderr, "y[%ld] is wrong\n", i);
            return 1;
        }
    }
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    printf("bw=%.1f GB/s\n", 3.0 * bytes * LAUNCHES / milliseconds / 1e6);
}
