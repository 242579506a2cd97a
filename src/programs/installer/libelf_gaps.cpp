// The libelf.a of elfutils 0.192 calls these two, and Debian 13 ships no archive that has them. They prepare and free
// the search tree of elf_getdata_rawchunk. bld never calls that, and a call would fail to link for want of eu_tsearch.
extern "C" {
[[gnu::weak]] void eu_search_tree_init(void* /*tree*/) {}
[[gnu::weak]] void eu_search_tree_fini(void* /*tree*/, void (* /*free_node*/)(void*)) {}
}
