#pragma once

// The folder `ci.results`: NUMBER/REQUEST/ for each test, and the bot's own files in .bld.

#include <chrono>

#include "os/files.hpp"

namespace bld::bot {

// Plain files only: a link would be followed by us, or by the web server, outside the sandbox.
void copy_plain_files(const fs::path& from, const fs::path& to, const std::string& left_out);

// Deletes each test that is older, and then the oldest until the rest fit. It spares the latest and the running ones.
void delete_old_results(const fs::path& folder, std::chrono::hours most_age, std::uint64_t most_bytes);

}  // namespace bld::bot
