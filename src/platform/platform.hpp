#pragma once

#include <mutex>

#include "model/host.hpp"
#include "platform/prober.hpp"

namespace bld::platform {

// What the machine offers. Each answer is found on first use and remembered on disk. Safe between threads.
class Platform {
 public:
  // The arguments must outlive it.
  Platform(const Settings& settings, Memo& memo) : settings_(settings), prober_(settings, memo) {}

  const Host& host();
  // Throws if the package is missing.
  SystemPackage system(const std::string& name, const SystemEntry& entry);

  const std::optional<CudaToolkit>& cuda();
  // What nvcc makes machine code for, without suffixes, from the oldest up. Throws if there is no toolkit.
  Strings offered_cuda_archs();
  // Throws unless nvcc offers them all.
  void check_cuda_archs(const Strings& archs);

 private:
  SystemPackage probe_system(const std::string& name, const SystemEntry& entry);
  std::optional<CudaToolkit> find_cuda();
  const CudaToolkit& required_cuda();
  os::Result ask_nvcc(const fs::path& prefix, const std::string& arguments);
  bool offers_cuda_suffix(const std::string& arch);

  const Settings& settings_;
  std::recursive_mutex mutex_;
  Prober prober_;
  std::optional<Host> host_;
  std::map<std::string, SystemPackage> systems_;  // by name and entry
  bool cuda_searched_ = false;
  std::optional<CudaToolkit> cuda_;
  std::string why_no_cuda_;
  std::map<std::string, os::Result> nvcc_answers_;
};

}  // namespace bld::platform
