#pragma once

#include <functional>

#include "store/entry.hpp"
#include "store/store.hpp"

// What a push and a bundle have in common.
namespace bld::cache {

// Calls `work` for each variant of the packages, in `jobs` threads, with its number in their order.
void for_each_variant(const std::vector<Manifest>& packages, int jobs,
                      const std::function<void(size_t, const Manifest&, const Artifact&)>& work);
size_t count_variants(const std::vector<Manifest>& packages);

// Throws for a package that holds a secret, or that was built without the sandbox. `verb` is "pushed" or the like.
void require_fit_to_share(const std::vector<Manifest>& packages, bool allow_unsandboxed, const std::string& verb);

void require_no_secret(const store::Store& store, const Manifest& manifest, const Artifact& artifact);
void hide_credentials(Manifest& manifest);
// store::pack_artifact, with passwords and tokens taken out of the manifest.
store::Entry pack_for_others(const store::Store& store, const Manifest& manifest, const Artifact& artifact,
                             const std::vector<Manifest>& packages, const fs::path& file);

}  // namespace bld::cache
