#include "report/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cstdio>

#include "os/files.hpp"
#include "report/table.hpp"

namespace bld::report {
namespace {

constexpr size_t kMostStatusLines = 10;

}  // namespace

Console::Console(std::string invocation)
    : invocation_(std::move(invocation)),
      live_(::isatty(STDERR_FILENO) == 1 && os::get_env("TERM") != "dumb"),
      colour_(live_ && os::get_env("NO_COLOR").empty()) {
  if (!live_) return;
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!tick_.wait_for(lock, stop, std::chrono::milliseconds(200), [&] { return stop.stop_requested(); })) {
      print("");
    }
  });
}

Console::~Console() {
  ticker_ = {};
  running_.clear();
  print("");
}

void Console::show(const Event& event) {
  const std::lock_guard lock(mutex_);
  print(update(event));
}

// Takes the event in, and returns the lines that stay on the screen for it.
std::string Console::update(const Event& event) {
  if (const auto* decided = event.as<event::Decided>()) {
    if (decided->action == "download") building_.insert(decided->package);
    if (decided->action != "build") {
      total_ -= pending_.erase({decided->package, decided->level});
    } else if (pending_.emplace(decided->package, decided->level).second) {
      ++total_;
      building_.insert(decided->package);
    }
  } else if (const auto* started = event.as<event::PhaseStarted>()) {
    running_.emplace(event.id, Running{*started});
    if (!live_) return fmt::format("{}: {}\n", variant_name(*started), started->phase);
  } else if (event.as<event::PhaseFinished>() != nullptr) {
    running_.erase(event.parent);
  } else if (const auto* note = event.as<event::Note>()) {
    return fmt::format("{}{}{}\n", note->package.empty() ? "" : variant_name(*note) + ": ",
                       note->warning ? coloured("33", "warning: ") : "",
                       replace_all(printable(note->text), "\n", "\n  "));
  } else if (const auto* failed = event.as<event::Failed>()) {
    return describe_failure(*failed);
  } else if (const auto* ready = event.as<event::VariantReady>()) {
    if (ready->audit.passed() && pending_.erase({ready->package, ready->level}) > 0 && !ready->needs_machine()) {
      return fmt::format("{}: {} in {}\n", variant_name(*ready), coloured("32", "built"),
                         format_seconds(ready->seconds));
    }
  } else if (const auto* installed = event.as<event::Installed>()) {
    if (building_.contains(installed->package)) return installed->package + ": installed\n";
  }
  return "";
}

std::string Console::describe_failure(const event::Failed& failed) const {
  std::string text =
      fmt::format("{} {} failed in {}\n", coloured("1;31", "error:"), variant_name(failed), failed.phase);
  for (const auto& line : lines(printable(failed.message))) text += "  " + line + "\n";
  for (const auto& line : failed.tail) text += "  | " + printable(line) + "\n";
  if (!failed.log.empty()) text += "  log:   " + failed.log + "\n";
  if (failed.has_shell) {
    text += fmt::format("  shell: {} shell {} --level {}\n", invocation_, shell_quote(failed.package), failed.level);
  }
  return text;
}

std::string Console::coloured(std::string_view code, std::string_view text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string Console::status() const {
  if (!live_ || running_.empty()) return "";
  winsize window{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  // A line that wraps or scrolls away could not be taken back.
  const size_t width = window.ws_col > 1 ? window.ws_col - 1U : 79;
  const size_t height = std::min<size_t>(kMostStatusLines, window.ws_row > 2 ? window.ws_row - 2U : kMostStatusLines);
  std::vector<Strings> rows;
  for (const auto& [id, task] : running_) {
    if (rows.size() == height) break;
    rows.push_back({"", task.phase.package, task.phase.level, task.phase.phase, format_seconds(task.clock.seconds())});
  }
  std::string text;
  const std::string heading = fmt::format("[{}/{}] {} running\n", total_ - pending_.size(), total_, running_.size());
  for (const auto& line : lines(heading + format_table(rows))) text += line.substr(0, width) + "\n";
  return text;
}

void Console::print(const std::string& text) {
  const std::string erase = status_lines_ > 0 ? fmt::format("\r\x1b[{}A\x1b[J", status_lines_) : "";
  const std::string below = status();
  status_lines_ = std::ranges::count(below, '\n');
  std::fputs((erase + text + below).c_str(), stderr);
}

}  // namespace bld::report
