// Makes fork() safe while other threads use the library. A child gets a copy of every mutex but only the forking
// thread, so a mutex that another thread held would stay locked in the child for ever.
//
// Code that locks or changes shared state runs under a NoFork, the read side of a process-wide reader-writer lock. The
// pthread_atfork handlers in runtime/cpu/cpu.cpp take the write side.
#pragma once

#include <pthread.h>

namespace crosswarp {

// While one exists, a fork on another thread waits. They nest, and never wait for each other. Nothing under one may
// wait for a kernel, call the program back, or call pthread_atfork, which some C libraries lock during a fork.
class NoFork {
 public:
  NoFork() { pthread_rwlock_rdlock(&gate_); }
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork() { pthread_rwlock_unlock(&gate_); }

  // For the handlers of pthread_atfork.
  static void before_fork() { pthread_rwlock_wrlock(&gate_); }
  static void in_parent() { pthread_rwlock_unlock(&gate_); }
  static void in_child() { pthread_rwlock_init(&gate_, nullptr); }

 private:
  // glibc's default lock prefers readers, so a nested NoFork cannot deadlock behind a waiting fork.
  static inline pthread_rwlock_t gate_ = PTHREAD_RWLOCK_INITIALIZER;
};

}  // namespace crosswarp
