#include "cache/publish.hpp"

#include "fetch/url.hpp"
#include "sched/graph.hpp"
#include "store/image_archive.hpp"

namespace bld::cache {

void for_each_variant(const std::vector<Manifest>& packages, int jobs,
                      const std::function<void(size_t, const Manifest&, const Image&)>& work) {
  std::vector<sched::Task> tasks;
  for (const Manifest& manifest : packages) {
    for (const Image& image : manifest.variants) {
      tasks.push_back({[&work, &manifest, &image, number = tasks.size()] {
        work(number, manifest, image);
        return true;
      }});
    }
  }
  sched::run_tasks(tasks, {jobs}, false);
}

size_t count_variants(const std::vector<Manifest>& packages) {
  size_t count = 0;
  for (const Manifest& manifest : packages) count += manifest.variants.size();
  return count;
}

store::Entry pack_for_others(const store::Store& store, const Manifest& manifest, const Image& image,
                             const std::vector<Manifest>& packages, const fs::path& file) {
  store::Entry entry = store::pack_image(store, manifest, image, packages, file);
  for (HashInput& input : entry.manifest.inputs) input.value = fetch::without_credentials(input.value);
  for (UsedSource& source : entry.manifest.variants.front().sources) {
    source.declared = fetch::without_credentials(source.declared);
  }
  return entry;
}

}  // namespace bld::cache
