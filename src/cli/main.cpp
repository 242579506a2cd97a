#include <openssl/crypto.h>

#include <csignal>

#include "cli/command.hpp"
#include "os/interrupt.hpp"

namespace {

int run_command(const bld::Strings& argv) {
  using namespace bld::cli;
  bld::os::set_spare_programs(bld::app::Installation::find().libexec / "bin");
  Cli cli;
  for (const auto add :
       {add_build,  add_plan,    add_graph,      add_explain, add_fetch,    add_lock, add_spec_edits, add_expand,
        add_eval,   add_lint,    add_list,       add_info,    add_prefix,   add_env,  add_run,        add_audit,
        add_check,  add_results, add_bench,      add_compare, add_report,   add_log,  add_shell,      add_release,
        add_cache,  add_export,  add_cpu,        add_verify,  add_remove,   add_gc,   add_sbom,       add_ci_run,
        add_ci_bot, add_doctor,  add_completion, add_manual,  add_slurm_job})
    add(cli);
  return cli.dispatch(argv);
}

}  // namespace

int main(int argc, char** argv) {
#ifdef BLD_PORTABLE
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
#endif
  bld::os::catch_interrupts();
  try {
    return run_command({argv, argv + argc});
  } catch (const bld::Error& error) {
    std::fputs(error.render().c_str(), stderr);
    return static_cast<int>(error.kind());
  } catch (const bld::os::Interrupted&) {
    std::fputs("interrupted\n", stderr);
    // Dying of the signal is how a calling shell learns that it should stop too.
    std::signal(bld::os::interrupt_signal(), SIG_DFL);
    std::raise(bld::os::interrupt_signal());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return 1;
}
