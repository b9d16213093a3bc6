#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/message.hpp"

namespace rekindle::detail {

struct TransportEvent {
  enum Kind {
    message,
    rank_lost,    ///< `rank` has died; `cause` is empty unless it was evicted
    fatal_error,  ///< the run cannot continue, for the reason in `cause`
  };
  Kind kind = message;
  int rank = 0;
  std::string cause;
  Message content = {};
};

/// The byte streams of one exchange, by rank. Neither function may throw.
struct ExchangeStreams {
  /// The size in bytes of each outgoing stream.
  std::map<int, std::uint64_t> sizes;
  /// Writes the next `size` bytes of the stream to `rank`.
  std::function<void(int rank, char* next_bytes, std::size_t size)> fill;
  /// Consumes the next `size` bytes of the stream from `rank`.
  std::function<void(int rank, const char* next_bytes, std::size_t size)> drain;
};

struct ExchangeResult {
  /// False if the exchange was interrupted. All exchanges then fail until the next `shrink`.
  bool complete = false;
  /// MPI's error, if that was the cause and does not report a dead rank.
  std::string error = {};
};

/// Ordered messages between any two ranks, and collectives among the workers. Rank 0 is the driver. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Non-blocking. An urgent message aborts the receiver's active exchange.
  virtual void send(int rank, Message message, bool is_urgent) = 0;
  /// Non-blocking. All messages that were received from a rank precede the event for its loss.
  virtual std::optional<TransportEvent> receive() = 0;
  /// The size of the messages to `rank` that `send` has accepted and still holds.
  virtual std::uint64_t get_unsent_bytes(int rank) = 0;
  /// Blocks until an event may be available, or for a timeout of a few milliseconds at most. `idle_seconds` is the time
  /// since the caller's last event; while it is small, the call only yields.
  virtual void wait_for_event(double idle_seconds) = 0;

  /// Collective among all workers and spares.
  virtual ExchangeResult exchange(const ExchangeStreams& streams) = 0;
  /// Collective among the surviving workers. Returns the size of the new communicator, or 0 on failure.
  virtual std::size_t shrink() = 0;
};

}  // namespace rekindle::detail
