# A program of its own, so that TSan need build only this and the library.
flowjit_test(flowjit_thread_test flowjit_embed Threads::Threads)
