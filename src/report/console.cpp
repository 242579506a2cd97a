#include "report/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <cstdio>

#include "os/files.hpp"
#include "report/table.hpp"

namespace bld::report {

Console::Console(std::string invocation, size_t steps)
    : invocation_(std::move(invocation)),
      live_(::isatty(STDERR_FILENO) == 1 && os::get_env("TERM") != "dumb"),
      colour_(live_ && os::get_env("NO_COLOR").empty()),
      steps_(steps) {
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

Console::Step::Step(Console& console, const event::PhaseStarted& phase) : console_(console) {
  const std::lock_guard lock(console.mutex_);
  id_ = ++console.steps_begun_;
  const std::string line = console.update({.id = id_, .body = phase});
  console.print(line.empty() ? "" : fmt::format("[{}/{}] {}", id_, console.steps_, line));
}

Console::Step::~Step() {
  const std::lock_guard lock(console_.mutex_);
  console_.running_.erase(id_);
  ++console_.done_;
  console_.print("");
}

// Takes the event in, and returns the lines that stay on the screen for it.
std::string Console::update(const Event& event) {
  if (const auto* decided = event.as<event::Decided>()) {
    if (decided->action == "download" || decided->action == "build") building_.insert(decided->package);
    pending_.erase({decided->package, decided->level});
    if (decided->action == "build") pending_.emplace(decided->package, decided->level);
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
    if (!ready->audit.passed() || pending_.erase({ready->package, ready->level}) == 0) return "";
    ++done_;
    if (!ready->needs_machine())
      return fmt::format("{}: {} in {}\n", variant_name(*ready), coloured("32", "built"),
                         format_seconds(ready->seconds));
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
  constexpr size_t kMostStatusLines = 10;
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
  // A run knows what it must build only after its downloads.
  const size_t total = steps_ > 0 ? steps_ : done_ + pending_.size();
  const std::string heading =
      fmt::format("{}{} running\n", total > 0 ? fmt::format("[{}/{}] ", done_, total) : "", running_.size());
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
