#pragma once

#include <sys/types.h>

#include <map>

#include "programs/shim/files.hpp"

namespace bld::shim {

// Notices a traced process that an illegal instruction ends, also by way of a handler that prints something and exits.
class IllegalWatch {
 public:
  // Takes each wait status of a thread. Returns the files that it had mapped, if it has now ended so.
  Words files_if_dead(pid_t thread, int status);

 private:
  std::map<pid_t, Words> mapped_;  // by the threads that have met such an instruction
};

}  // namespace bld::shim
