#include <openssl/crypto.h>

#include <csignal>

#include "cli/command.hpp"
#include "os/interrupt.hpp"

namespace {

int run_command(const bld::Strings& argv) {
  using namespace bld::cli;
  bld::os::set_spare_programs(bld::app::Installation::find().libexec / "bin");
  Cli cli;
  add_build(cli);
  add_plan(cli);
  add_graph(cli);
  add_explain(cli);
  add_fetch(cli);
  add_lock(cli);
  add_spec_edits(cli);
  add_expand(cli);
  add_eval(cli);
  add_lint(cli);
  add_list(cli);
  add_info(cli);
  add_prefix(cli);
  add_env(cli);
  add_run(cli);
  add_audit(cli);
  add_check(cli);
  add_results(cli);
  add_bench(cli);
  add_compare(cli);
  add_report(cli);
  add_log(cli);
  add_shell(cli);
  add_release(cli);
  add_cache(cli);
  add_export(cli);
  add_cpu(cli);
  add_verify(cli);
  add_remove(cli);
  add_gc(cli);
  add_sbom(cli);
  add_ci_run(cli);
  add_ci_bot(cli);
  add_doctor(cli);
  add_completion(cli);
  add_manual(cli);
  add_slurm_job(cli);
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
