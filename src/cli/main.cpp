#include <openssl/crypto.h>

#include <csignal>

#include "cli/command.hpp"
#include "os/interrupt.hpp"

int main(int argc, char** argv) {
#ifdef BLD_PORTABLE
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
#endif
  bld::os::catch_interrupts();
  try {
    bld::os::set_spare_programs(bld::app::Installation::find().libexec / "bin");
    bld::cli::Cli cli;
    bld::cli::add_cpu(cli);
    return cli.dispatch({argv, argv + argc});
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
