#include "app/benchmark.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <deque>
#include <random>

#include "app/environment.hpp"
#include "isa/cpu.hpp"
#include "os/stopwatch.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::app {
namespace {

constexpr int kLeastRounds = 10;
constexpr int kSkipStatus = 77;
// More than this is a program's data, not its results.
constexpr std::uintmax_t kLargestResults = 64 << 20;

// A closing comment of plain words names a command that is timed as a whole.
std::string benchmark_name(const std::string& command) {
  const size_t comment = command.rfind(" # ");
  if (comment == std::string::npos || command.find_first_of("'\"`)", comment) != std::string::npos) return command;
  return std::string(trim(command.substr(comment + 2)));
}

os::Environment as_environment(const Strings& assignments) {
  os::Environment env;
  for (const auto& text : assignments) env[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
  return env;
}

// A contender with its environment, and a folder to work in that lasts over all its runs.
class BenchRunner {
 public:
  BenchRunner(const Contender& contender, const BenchOptions& options) : contender_(contender), options_(options) {
    box_ = {.enabled = options.sandbox, .cwd = folder_ / "work"};
    if (contender.system.is_image()) box_.system = sandbox::image_system(contender.system.image());
    if (!options.sandbox) box_.env = os::current_environment();
    show(contender.store);
    for (const Dependency& dependency : contender.manifest.dependencies) {
      const fs::path prefix = dependency.system_prefix;
      if (!contender.system.is_image() && prefix.has_relative_path() && !os::is_within(prefix, "/usr")) show(prefix);
    }
    box_.mounts.push_back({sandbox::Mount::Kind::kWritable, box_.cwd, box_.cwd});
    fs::create_directory(box_.cwd);
    load_environment();
  }

  // The rows of one run, or what went wrong.
  std::variant<bench::Results, BenchProblem> run(const std::string& command) const {
    const os::Fd out = os::open_file(folder_ / "out", O_WRONLY | O_CREAT | O_TRUNC);
    const os::Fd err = os::open_file(folder_ / "err", O_WRONLY | O_CREAT | O_TRUNC);
    os::Command process = prepare(command);
    process.fds = {{1, out.get()}, {2, err.get()}};
    const os::Stopwatch clock;
    const os::Result result = os::run(process);
    const double seconds = clock.seconds();

    BenchProblem problem{contender_.label, command};
    if (!result.ok()) {
      Strings message{result.timed_out ? fmt::format("it took more than {}", format_seconds(options_.timeout))
                                       : fmt::format("it exited with status {}", result.status)};
      append(message, os::tail(folder_ / "err", 10));
      problem.message = join(message, "\n");
      problem.skipped = result.status == kSkipStatus;
      return problem;
    }
    try {
      const bool small = fs::file_size(folder_ / "out") <= kLargestResults;
      auto printed = bench::find_results(small ? os::read_file(folder_ / "out") : "", "its output");
      if (!printed) return bench::Results{.rows = {{benchmark_name(command), "", seconds}}};
      if (!printed->rows.empty()) return std::move(*printed);
      problem.message = "it printed results without a single time";
    } catch (const Error& error) {
      problem.message = trim(error.render());
    }
    return problem;
  }

 private:
  os::Command wrap(const Strings& argv) const {
    return sandbox::wrap(box_, options_.sandbox ? argv : command_in(contender_.system, contender_.store, argv));
  }

  void show(const fs::path& folder) { box_.mounts.push_back(sandbox::Mount::read_only(folder)); }

  void show(const store::Store& store) {
    if (fs::exists(store.root())) show(store.root());
    for (const store::Store& upstream : store.upstreams()) show(upstream);
  }

  // Once, so that the time of the script is no part of any run.
  void load_environment() {
    const fs::path script = folder_ / "env.sh";
    os::write_file(script,
                   environment_script(contender_.store, {contender_.manifest}, env::Shell::kSh, contender_.level));
    show(script);
    os::Command command =
        wrap({"/bin/bash", "--norc", "-c", "load() { . \"$0\"; }; load >&2; exec /usr/bin/env -0", script});
    command.timeout_seconds = options_.timeout;
    environment_ = words(os::run_checked(command), std::string_view("\0", 1));
  }

  os::Command prepare(const std::string& command) const {
    const fs::path tree = contender_.manifest.tree(contender_.store.prefix(contender_.manifest), contender_.level);
    const std::string text = replace_all(replace_all(command, "${BLD_PREFIX}", tree.string()), "${BLD_ROOT}",
                                         contender_.store.root().string());
    // Through env, since bubblewrap itself must not load the package's libraries. Outside the sandbox the variables
    // are the user's own, and must stay off a command line, which all users can read.
    Strings argv;
    if (options_.sandbox) {
      argv = {"/usr/bin/env", "-i", "--"};
      append(argv, environment_);
    }
    append(argv, {"/bin/bash", "--norc", "-e", "-o", "pipefail", "-c", text});
    os::Command process = wrap(argv);
    if (!options_.sandbox) process.env = as_environment(environment_);
    process.timeout_seconds = options_.timeout;
    return process;
  }

  const Contender& contender_;
  const BenchOptions& options_;
  os::TempDir folder_;
  sandbox::Box box_;
  Strings environment_;  // NAME=VALUE
};

void measure(const std::string& command, std::vector<size_t> turns, const std::deque<BenchRunner>& runners,
             const BenchOptions& options, BenchOutcome& outcome) {
  bench::Samples samples(runners.size());
  const auto play_round = [&](bool counts) {
    for (const size_t turn : std::vector(turns)) {
      auto result = runners[turn].run(command);
      if (auto* problem = std::get_if<BenchProblem>(&result)) {
        outcome.problems.push_back(std::move(*problem));
        samples.forget(turn);
        std::erase(turns, turn);
      } else if (counts) {
        const auto& results = std::get<bench::Results>(result);
        samples.add(turn, results.rows);
        if (!results.machine.empty()) outcome.results[turn].machine = results.machine;
      }
    }
  };
  if (options.progress) options.progress("running " + benchmark_name(command));
  // It warms the caches, and lets a command make its input.
  play_round(false);

  const os::Stopwatch clock;
  const auto is_enough = [&](int rounds) {
    if (options.rounds > 0) return rounds >= options.rounds;
    const double allowed = options.seconds * static_cast<double>(turns.size());
    return rounds >= kLeastRounds && (clock.seconds() >= allowed || samples.noise_is_known());
  };
  // In a fixed order, one contender could always meet the same part of a periodic load.
  std::minstd_rand order(std::random_device{}());
  int rounds = 0;
  for (; !turns.empty() && !is_enough(rounds); ++rounds) {
    std::shuffle(turns.begin(), turns.end(), order);
    play_round(true);
  }
  for (const size_t turn : turns) append(outcome.results[turn].rows, samples.rows(turn));
  if (options.progress && !turns.empty()) {
    options.progress(fmt::format("{} rounds in {}{}", rounds, format_seconds(clock.seconds()),
                                 samples.noise_is_known() ? "" : "; more would lower the noise"));
  }
}

}  // namespace

BenchOutcome run_benchmarks(const std::vector<Contender>& contenders, const BenchOptions& options) {
  if (options.sandbox) sandbox::require_available();
  BenchOutcome outcome{std::vector(contenders.size(), bench::Results{isa::this_cpu().name})};
  std::deque<BenchRunner> runners;
  Strings commands;
  for (const Contender& contender : contenders) {
    runners.emplace_back(contender, options);
    for (const auto& command : contender.manifest.bench) add_unique(commands, command);
  }
  for (const auto& command : commands) {
    std::vector<size_t> turns;
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (contains(contenders[i].manifest.bench, command)) turns.push_back(i);
    }
    measure(command, turns, runners, options, outcome);
  }
  for (bench::Results& results : outcome.results) bench::number_repeats(results.rows);
  return outcome;
}

}  // namespace bld::app
