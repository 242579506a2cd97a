#include "bot/service.hpp"

#include <fmt/format.h>

#include "bot/state.hpp"

namespace bld::bot {
namespace {

constexpr std::string_view kLabelStart = "backport ";
constexpr size_t kFilesShown = 50;

std::string branch_for(const forge::Pull& pull, const std::string& target) {
  return fmt::format("backport/{}-to-{}", pull.number, target);
}

// For cherry-pick: a merge commit, a squashed one, or the rebased ones that end in it.
Strings merged_commits(forge::Forge& forge, const forge::Pull& pull, const fetch::Git& clone) {
  const std::string& last = pull.merge_commit;
  if (words(clone.must({"log", "-1", "--format=%P", last})).size() > 1) return {"-m", "1", last};
  Strings own = forge.subjects(pull.number);
  Strings found = lines(clone.must({"log", "--first-parent", "--format=%s", fmt::format("-{}", own.size()), last}));
  const auto starts = [](const std::string& a, const std::string& b) { return b.starts_with(trim(a)); };
  std::ranges::sort(own);
  std::ranges::sort(found);
  return {own.size() > 1 && std::ranges::equal(own, found, starts) ? fmt::format("{0}~{1}..{0}", last, own.size())
                                                                   : last};
}

// Returns why it cannot, or nothing.
std::string pick(forge::Forge& forge, const forge::Pull& pull, const fetch::Git& clone, const std::string& target) {
  fetch_refs(clone, pull, {fmt::format("refs/heads/{}:refs/target", target), pull.merge_commit + ":refs/merged"}, 1);
  clone.must({"checkout", "--quiet", "--detach", "refs/target"});
  const Strings commits = merged_commits(forge, pull, clone);
  const os::Result picked = clone.run(concat({"cherry-pick", "-x", "--keep-redundant-commits"}, commits));
  if (picked.ok())
    return clone.run({"diff", "--quiet", "refs/target", "HEAD"}).ok()
               ? fmt::format("There is no backport to `{}`: it has this change already.", target)
               : "";
  Strings files = words(clone.must({"diff", "--name-only", "-z", "--diff-filter=U"}), {"\0", 1});
  if (files.empty()) throw Error::failure("git cherry-pick failed: " + std::string(trim(picked.err)));
  files.resize(std::min(files.size(), kFilesShown));
  const Strings steps{fmt::format("git fetch origin {} {}", target, pull.merge_commit),
                      fmt::format("git switch -c {} origin/{}", branch_for(pull, target), target),
                      "git cherry-pick -x " + join(commits, " "),
                      "# solve the conflicts, 'git add' the files, then:",
                      "git cherry-pick --continue",
                      "git push origin " + branch_for(pull, target)};
  return fmt::format(
      "The backport to `{}` has conflicts, so nothing was pushed. They are in:\n\n{}\nTo do it by hand:\n\n{}\nThen "
      "open a pull request, or ask again.",
      target, as_code(join(files, "\n")), as_code(join(steps, "\n")));
}

// Returns the new pull request, or 0 with the reason in `text`.
Id open_backport(forge::Forge& forge, const forge::Pull& pull, const std::string& target, std::string& text) {
  const std::string branch = branch_for(pull, target);
  if (const Id known = forge.pull_from(branch)) return known;
  const os::TempDir folder;
  const fetch::Git clone = new_clone(folder.path(), pull, forge.token());
  const Strings branches =
      words(clone.must({"ls-remote", "--heads", "--", pull.clone_url, "refs/heads/" + target, "refs/heads/" + branch}));
  if (target == pull.base || !contains(branches, "refs/heads/" + target)) {
    text = fmt::format("There is no backport to `{}`: {}.", target,
                       target == pull.base ? "this was merged there" : "the repository has no such branch");
    return 0;
  }
  // A branch that is there is from a try that was cut short, or from someone who has solved the conflict.
  if (!contains(branches, "refs/heads/" + branch)) {
    text = pick(forge, pull, clone, target);
    if (!text.empty()) return 0;
    clone.must({"push", "--quiet", "--", pull.clone_url, "HEAD:refs/heads/" + branch});
  }
  return forge.open_pull(branch, target, fmt::format("[{}] {:.200}", target, pull.title),
                         fmt::format("Backport of #{} to `{}`.", pull.number, target));
}

}  // namespace

std::vector<forge::Id> backport(forge::Forge& forge, const forge::Pull& pull, const std::string& login) {
  const std::vector<forge::Comment> comments = forge.comments(pull.number);
  // The bot keeps one comment for each branch. It ends with the request that it answers, or with "done".
  const auto mark = [](const std::string& branch) { return fmt::format("\n\n<!-- bld-backport {} ", branch); };
  const auto answer_for = [&](const std::string& branch) {
    const auto found = std::ranges::find_if(comments, [&](const forge::Comment& comment) {
      return comment.author == login && has_text(comment.body, mark(branch));
    });
    return found != comments.end() ? *found : forge::Comment();
  };
  const auto is_answered = [&](const std::string& branch, Id request) {
    const forge::Comment answer = answer_for(branch);
    if (answer.id == 0) return false;
    const std::string word = answer.body.substr(answer.body.rfind(mark(branch)) + mark(branch).size());
    return word.starts_with("done") || std::strtoll(word.c_str(), nullptr, 10) >= request;
  };

  std::map<std::string, Id> requests;
  for (const auto& label : pull.labels) {
    const std::string branch = label.first.starts_with(kLabelStart) ? label.first.substr(kLabelStart.size()) : "";
    if (is_branch_name(branch) && !is_answered(branch, 0) && forge.can_write(forge.labeller(pull.number, label.first)))
      requests[branch] = 0;
  }
  for (const forge::Comment& comment : comments) {
    // Whoever has write access can put words into another's comment.
    if (comment.edited || comment.author == login) continue;
    for (const auto& branch : read_order(comment.body, login).branches) {
      if (!is_answered(branch, comment.id) && forge.can_write(comment.author)) requests[branch] = comment.id;
    }
  }

  std::vector<Id> opened;
  for (const auto& [branch, request] : requests) {
    std::string text;
    const Id number = open_backport(forge, pull, branch, text);
    if (number != 0) {
      const auto is_request = [&](const forge::Comment& comment) {
        return comment.author == login && comment.body.starts_with("/ok to test");
      };
      if (std::ranges::none_of(forge.comments(number), is_request))
        forge.save_comment(number, 0, "/ok to test " + forge.pull(number).head);
      text = fmt::format("The backport to `{}` is #{}.", branch, number);
      opened.push_back(number);
    }
    forge.save_comment(pull.number, answer_for(branch).id,
                       text + mark(branch) + (number != 0 ? "done" : std::to_string(request)) + " -->");
  }
  return opened;
}

}  // namespace bld::bot
