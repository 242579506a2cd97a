#include "forge/forge.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "fetch/url.hpp"

namespace bld::forge {
namespace {

const Json& value_at(const Json& value, const char* pointer) {
  static const Json nothing;
  const Json::json_pointer path(pointer);
  return value.contains(path) ? value.at(path) : nothing;
}

Comment read_comment(const Json& item) {
  return {.id = number_at(item, "/id"),
          .author = to_lower(text_at(item, "/user/login")),
          .body = text_at(item, "/body"),
          .created = text_at(item, "/created_at"),
          .edited = text_at(item, "/updated_at") != text_at(item, "/created_at"),
          .url = text_at(item, "/html_url")};
}

bool is_commit(const std::string& text) { return text.size() >= 40 && is_hex(text); }

Pull read_pull(const Json& item) {
  Pull pull{.number = number_at(item, "/number"),
            .open = text_at(item, "/state") == "open",
            .head = text_at(item, "/head/sha"),
            .head_branch = text_at(item, "/head/ref"),
            .head_repository = text_at(item, "/head/repo/full_name"),
            .base = text_at(item, "/base/ref"),
            .clone_url = text_at(item, "/base/repo/clone_url"),
            .title = text_at(item, "/title")};
  for (const Json& label : value_at(item, "/labels")) pull.labels[text_at(label, "/name")] = number_at(label, "/id");
  // GitHub names a trial merge before there is a real one.
  const std::string merge = text_at(item, "/merge_commit_sha");
  if (!text_at(item, "/merged_at").empty() && is_commit(merge)) pull.merge_commit = merge;
  if (item.contains("comments"))
    pull.activity =
        fmt::format("{} {} {}", text_at(item, "/updated_at"), number_at(item, "/comments"), pull.labels.size());
  return pull;
}

// A commit has no id but its name.
Id id_of(const Json& item) {
  return item.contains("id") ? number_at(item, "/id")
                             : static_cast<Id>(std::hash<std::string>()(text_at(item, "/sha")));
}

std::string object_text(const std::map<std::string, std::string>& fields) {
  Json object = Json::object();
  for (const auto& [name, value] : fields) {
    if (!value.empty()) object[name] = value;
  }
  return dump_json(std::move(object), -1);
}

// The query of the Link header's next page, from its "?" on. Empty on the last page.
std::string next_query(const Reply& reply) {
  for (const auto& link : split(reply.header("link"), '<')) {
    const size_t start = link.find('?');
    const size_t end = link.find('>');
    if (start < end && has_text(link, "rel=\"next\"")) return link.substr(start, end - start);
  }
  return "";
}

bool is_hidden(const Reply& reply) { return reply.status == 403 || reply.status == 404; }

}  // namespace

std::string text_at(const Json& value, const char* pointer) {
  const Json& found = value_at(value, pointer);
  return found.is_string() ? found.get<std::string>() : "";
}

Id number_at(const Json& value, const char* pointer) {
  const Json& found = value_at(value, pointer);
  return found.is_number_integer() ? found.get<Id>() : 0;
}

Json Forge::accepted(const Reply& reply, const std::string& request) const {
  if (reply.ok()) return reply.body.empty() ? Json() : parse_json(without_token(reply.body), request);
  if (reply.status == 0) throw Error::failure("cannot reach {}: {}", access_.api, reply.body);
  const std::string message = without_token(text_at(Json::parse(reply.body, nullptr, false), "/message"));
  const Error error =
      Error::failure("{}: the forge answered HTTP {}{}{}", request, reply.status, message.empty() ? "" : ": ", message);
  if (reply.status == 401) throw error.hint("the token is wrong or has expired");
  if (reply.status == 403 && has_text(message, "not permitted to create or approve pull requests")) {
    throw error.hint(
        "turn on 'Allow GitHub Actions to create and approve pull requests' under Settings > Actions > General, in "
        "the organization first if it forbids that");
  }
  if (reply.status == 403) throw error.hint("the token must be able to write pull requests and commit statuses");
  if (reply.status == 404) throw error.hint("check --api, --repo and the number, and that the token may see them");
  throw Error(error);
}

Json Forge::call(const std::string& method, const std::string& path, const std::string& body) {
  return accepted(client_.send(method, repo_ + path, body), method + " " + repo_ + path);
}

void Forge::remove(const std::string& path) {
  const Reply reply = client_.send("DELETE", repo_ + path);
  if (reply.status != 404) accepted(reply, "DELETE " + repo_ + path);
}

// GitHub links to the next page. Some lists of Gitea do not, and some ignore the page: there we ask until nothing is
// new.
std::map<Id, Json> Forge::list(const std::string& path) {
  std::map<Id, Json> items;
  constexpr size_t kPageSize = 100;
  std::string query = fmt::format("?per_page={}", kPageSize);
  for (int page = 1; !query.empty(); ++page) {
    if (access_.gitea) query = fmt::format("?limit=50&page={}", page);
    const Reply reply = client_.send("GET", repo_ + path + query);
    const Json more = accepted(reply, "GET " + repo_ + path);
    if (!more.is_array() && !more.is_null()) throw Error::failure("GET " + repo_ + path + ": the answer is no list");
    const size_t before = items.size();
    for (const Json& item : more) items[id_of(item)] = item;
    if (items.size() == before) break;
    if (access_.gitea) continue;
    query = next_query(reply);
    // A full page stays the same when the next one appears, so its remembered links do not tell.
    if (query.empty() && more.size() == kPageSize) query = fmt::format("?per_page={}&page={}", kPageSize, page + 1);
  }
  return items;
}

std::string Forge::login() {
  const Reply reply = client_.send("GET", "/user");
  // The token of a workflow belongs to no user.
  if (reply.status == 403 && !access_.gitea) return "github-actions[bot]";
  return to_lower(text_at(accepted(reply, "GET /user"), "/login"));
}

std::vector<Id> Forge::open_pulls() {
  std::vector<Id> numbers;
  for (const auto& item : list("/pulls")) {
    if (text_at(item.second, "/state") == "open") numbers.push_back(number_at(item.second, "/number"));
  }
  return numbers;
}

Pull Forge::pull(Id number) {
  Pull pull = read_pull(call("GET", fmt::format("/pulls/{}", number)));
  pull.number = number;
  if (!is_commit(pull.head)) throw Error::failure("the forge names no commit for pull request {}", number);
  return pull;
}

std::vector<Pull> Forge::lately_merged() {
  const char* order = access_.gitea ? "sort=recentupdate&limit=30" : "sort=updated&direction=desc&per_page=30";
  std::vector<Pull> pulls;
  for (const Json& item : call("GET", fmt::format("/pulls?state=closed&{}", order))) {
    if (Pull pull = read_pull(item); !pull.merge_commit.empty()) pulls.push_back(std::move(pull));
  }
  return pulls;
}

Id Forge::pull_from(const std::string& branch) {
  const std::string query = access_.gitea
                                ? "sort=newest&limit=50"
                                : "head=" + split(access_.repository, '/')[0] + ":" + fetch::percent_encode(branch);
  for (const Json& item : call("GET", fmt::format("/pulls?state=all&{}", query))) {
    const Pull pull = read_pull(item);
    if (pull.head_branch == branch && to_lower(pull.head_repository) == to_lower(access_.repository))
      return pull.number;
  }
  return 0;
}

Id Forge::open_pull(const std::string& branch, const std::string& base, const std::string& title,
                    const std::string& body) {
  return number_at(
      call("POST", "/pulls", object_text({{"head", branch}, {"base", base}, {"title", title}, {"body", body}})),
      "/number");
}

Strings Forge::subjects(Id number) {
  return mapped(list(fmt::format("/pulls/{}/commits", number)),
                [](const auto& item) { return split(text_at(item.second, "/commit/message"), '\n')[0]; });
}

std::string Forge::labeller(Id number, const std::string& label) {
  std::string login;
  for (const auto& [id, item] : list(fmt::format("/issues/{}/{}", number, access_.gitea ? "timeline" : "events"))) {
    const bool adds = access_.gitea ? text_at(item, "/type") == "label" && text_at(item, "/body") == "1"
                                    : text_at(item, "/event") == "labeled";
    if (adds && text_at(item, "/label/name") == label)
      login = to_lower(text_at(item, access_.gitea ? "/user/login" : "/actor/login"));
  }
  return login;
}

std::vector<Comment> Forge::comments(Id number) {
  return mapped<Comment>(list(fmt::format("/issues/{}/comments", number)),
                         [](const auto& item) { return read_comment(item.second); });
}

std::vector<Status> Forge::statuses(const std::string& commit) {
  std::vector<Status> all;
  for (const auto& [id, item] : list(fmt::format("/commits/{}/statuses", commit))) {
    all.push_back({id, to_lower(text_at(item, "/creator/login")), text_at(item, access_.gitea ? "/status" : "/state"),
                   text_at(item, "/context"), text_at(item, "/description")});
  }
  return all;
}

std::vector<Push> Forge::pushes(const Pull& pull) {
  std::vector<Push> all;
  if (access_.gitea) {
    for (const auto& [id, item] : list(fmt::format("/issues/{}/timeline", pull.number))) {
      if (text_at(item, "/type") != "pull_push") continue;
      const Json push = Json::parse(text_at(item, "/body"), nullptr, false);
      const Json& commits = value_at(push, "/commit_ids");
      const bool known = commits.is_array() && !commits.empty();
      // A forced push deletes the records before it, and names the old head first.
      if (known && value_at(push, "/is_force_push") == true) all.push_back({id, text_at(commits.front(), "")});
      all.push_back({id, known ? text_at(commits.back(), "") : ""});
    }
    return all;
  }
  if (pull.head_repository.empty()) return all;
  const std::string path =
      fmt::format("/repos/{}/activity?per_page=5&direction=desc&ref=refs/heads/{}",
                  fetch::percent_encode(pull.head_repository), fetch::percent_encode(pull.head_branch));
  const Reply reply = client_.send("GET", path);
  if (is_hidden(reply)) return all;
  for (const Json& item : accepted(reply, "GET " + path)) {
    all.insert(all.begin(), {number_at(item, "/id"), text_at(item, "/after"), text_at(item, "/timestamp")});
    if (all.front().time.empty()) return {};
  }
  return all;
}

bool Forge::can_write(const std::string& login) {
  if (login.empty()) return false;
  const std::string path = fmt::format("{}/collaborators/{}/permission", repo_, fetch::percent_encode(login));
  const Reply reply = client_.send("GET", path);
  if (reply.status == 403) {
    say_(fmt::format("warning: the token may not ask what {} can do, so only the lists of 'ci' count{}", login,
                     access_.gitea ? "; make the bot an administrator of the repository" : ""));
  }
  return !is_hidden(reply) &&
         contains(Strings{"write", "admin", "owner"}, text_at(accepted(reply, "GET " + path), "/permission"));
}

Id Forge::add_status(const std::string& commit, const Status& status) {
  const std::string body = object_text({{"state", status.state},
                                        {"context", status.context},
                                        {"description", status.description},
                                        {"target_url", status.url}});
  return number_at(call("POST", fmt::format("/statuses/{}", commit), body), "/id");
}

Comment Forge::save_comment(Id number, Id id, const std::string& body) {
  const std::string text = object_text({{"body", without_token(body)}});
  return read_comment(id == 0 ? call("POST", fmt::format("/issues/{}/comments", number), text)
                              : call("PATCH", fmt::format("/issues/comments/{}", id), text));
}

void Forge::add_label(Id number, const std::string& name, const std::string& colour) {
  Json label = name;
  // GitHub makes a label that it lacks. Gitea drops it without a word.
  if (access_.gitea) {
    Id id = 0;
    for (const auto& known : list("/labels")) {
      if (id == 0 && text_at(known.second, "/name") == name) id = known.first;
    }
    if (id == 0) id = number_at(call("POST", "/labels", object_text({{"name", name}, {"color", colour}})), "/id");
    label = id;
  }
  call("POST", fmt::format("/issues/{}/labels", number), fmt::format(R"({{"labels": [{}]}})", label.dump()));
}

void Forge::remove_label(const Pull& pull, const std::string& name) {
  const std::string label = access_.gitea ? std::to_string(pull.labels.at(name)) : fetch::percent_encode(name);
  remove(fmt::format("/issues/{}/labels/{}", pull.number, label));
}

}  // namespace bld::forge
