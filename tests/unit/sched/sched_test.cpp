#include <fcntl.h>

#include <array>

#include "sched/graph.hpp"
#include "sched/jobserver.hpp"
#include "support/testing.hpp"

namespace bld::sched {
namespace {

// Tasks that note their names. An upper-case name fails.
std::string order_of(const std::vector<std::pair<char, std::vector<size_t>>>& graph, bool keep_going) {
  std::string order;
  std::vector<Task> tasks;
  tasks.reserve(graph.size());
  for (const auto& node : graph) {
    tasks.push_back({[&order, name = node.first] { return (order += name).back() >= 'a'; }, node.second});
  }
  const bool ok = run_tasks(tasks, {1}, keep_going);
  return order + (ok ? "." : "!");
}

TEST(Graph, StartsTheLongestPathFirst) { EXPECT_EQ(order_of({{'a', {}}, {'b', {}}, {'c', {1}}}, false), "bac."); }

TEST(Graph, AFailureStopsItsDependentsOrEverything) {
  EXPECT_EQ(order_of({{'A', {}}, {'b', {0}}, {'c', {}}}, false), "A!");
  EXPECT_EQ(order_of({{'A', {}}, {'b', {0}}, {'c', {}}}, true), "Ac!");
}

TEST(Jobserver, SlotsThatAKilledMakeTookComeBack) {
  Jobserver server(3);
  const os::Fd make = os::open_file(server.fifo(), O_RDONLY | O_NONBLOCK);
  std::array<char, 8> tokens{};
  {
    const Jobserver::Slot slot(server);
    EXPECT_EQ(::read(make.get(), tokens.data(), tokens.size()), 2);
  }
  EXPECT_EQ(::read(make.get(), tokens.data(), tokens.size()), 3);
}

}  // namespace
}  // namespace bld::sched
