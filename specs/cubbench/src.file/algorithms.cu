// One file and one element type: CUB's headers are parsed, and each kernel compiled, once for every architecture.

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <limits>

#include "cubbench.hpp"

namespace cubbench {
namespace {

using Value = Values::value_type;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

int count_of(const Values& values, size_t other_size) {
  if (values.empty() || values.size() > std::numeric_limits<int>::max() || values.size() != other_size) {
    throw std::invalid_argument("the inputs must have the same size, from 1 to 2^31 - 1");
  }
  return static_cast<int>(values.size());
}

template <class Item>
class Buffer {
 public:
  explicit Buffer(size_t count) { check(cudaMalloc(&data_, count * sizeof(Item))); }
  explicit Buffer(const std::vector<Item>& items) : Buffer(items.size()) {
    check(cudaMemcpy(data_, items.data(), items.size() * sizeof(Item), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  Item* data() const { return data_; }
  std::vector<Item> first(size_t count) const {
    std::vector<Item> items(count);
    if (count > 0) check(cudaMemcpy(items.data(), data_, count * sizeof(Item), cudaMemcpyDeviceToHost));
    return items;
  }

 private:
  Item* data_ = nullptr;
};

struct Event {
  cudaEvent_t handle = nullptr;

  Event() { check(cudaEventCreate(&handle)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(handle); }
};

// `launch` is a CUB call: without scratch memory, it only tells how much it needs.
template <class Launch>
std::vector<double> measure(int samples, Launch launch) {
  size_t bytes = 0;
  check(launch(nullptr, bytes));
  const Buffer<char> scratch(bytes + 1);
  int cache_bytes = 0;
  check(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, 0));
  const Buffer<char> cache_filler(cache_bytes);
  const Event start;
  const Event stop;
  check(launch(scratch.data(), bytes));
  std::vector<double> seconds;
  for (int i = 0; i < samples; ++i) {
    check(cudaMemsetAsync(cache_filler.data(), 0, cache_bytes));
    check(cudaEventRecord(start.handle));
    check(launch(scratch.data(), bytes));
    check(cudaEventRecord(stop.handle));
    check(cudaEventSynchronize(stop.handle));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.handle, stop.handle));
    seconds.push_back(milliseconds / 1e3);
  }
  check(cudaDeviceSynchronize());
  return seconds;
}

// Our own, because CUB's function objects changed names between toolkits.
struct Add {
  __host__ __device__ Value operator()(Value a, Value b) const { return a + b; }
};
struct Less {
  __host__ __device__ bool operator()(Value a, Value b) const { return a < b; }
};

}  // namespace

Device device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw NoDevice(cudaGetErrorString(status));
  }
  check(status);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  return {properties.name, properties.major * 10 + properties.minor};
}

Run reduce_sum(const Values& values, int samples) {
  const int count = count_of(values, values.size());
  const Buffer<Value> in(values), out(1);
  const auto seconds = measure(samples, [&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in.data(), out.data(), count);
  });
  return {out.first(1), {}, seconds};
}

Run reduce_max(const Values& values, int samples) {
  const int count = count_of(values, values.size());
  const Buffer<Value> in(values), out(1);
  const auto seconds = measure(samples, [&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Max(scratch, bytes, in.data(), out.data(), count);
  });
  return {out.first(1), {}, seconds};
}

Run select_flagged(const Values& values, const std::vector<std::uint8_t>& flags, int samples) {
  const int count = count_of(values, flags.size());
  const Buffer<Value> in(values), out(count);
  const Buffer<std::uint8_t> chosen(flags);
  const Buffer<int> found(1);
  const auto seconds = measure(samples, [&](void* scratch, size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, in.data(), chosen.data(), out.data(), found.data(), count);
  });
  return {out.first(found.first(1)[0]), {}, seconds};
}

Run reduce_by_key(const Values& keys, const Values& values, int samples) {
  const int count = count_of(values, keys.size());
  const Buffer<Value> keys_in(keys), in(values), keys_out(count), out(count);
  const Buffer<int> found(1);
  const auto seconds = measure(samples, [&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys_in.data(), keys_out.data(), in.data(), out.data(),
                                          found.data(), Add{}, count);
  });
  const int runs = found.first(1)[0];
  return {out.first(runs), keys_out.first(runs), seconds};
}

Run merge_sort(const Values& values, int samples) {
  const int count = count_of(values, values.size());
  const Buffer<Value> in(values), out(count);
  const auto seconds = measure(samples, [&](void* scratch, size_t& bytes) {
    return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, in.data(), out.data(), count, Less{});
  });
  return {out.first(count), {}, seconds};
}

}  // namespace cubbench
