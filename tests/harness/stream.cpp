// Streams and graphs. Work runs as soon as it is queued, and a graph is a list of recorded work.
#include "stream.hpp"

#include <utility>
#include <vector>

#include "memory.hpp"

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {};
struct CUstream_st {
  bool blocking;
};

namespace gplvm::harness {
namespace {

thread_local struct Capture {
  cudaStream_t stream = nullptr;
  CUgraph_st graph;
  bool spoiled = false;
} capture;

bool is_captured(cudaStream_t stream) { return stream != nullptr && stream == capture.stream; }

cudaError_t spoil_capture(cudaError_t error, const char* what) {
  capture.spoiled = true;
  return raise_error(error, what, " is not allowed during capture");
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (is_captured(stream)) {
    if (capture.spoiled) return last_error = cudaErrorStreamCaptureInvalidated;
    capture.graph.nodes.push_back(std::move(work));
  } else if (stream == nullptr && capture.stream != nullptr && capture.stream->blocking) {
    return spoil_capture(cudaErrorStreamCaptureImplicit, "the default stream");
  } else {
    run_on_device(work);
  }
  return cudaSuccess;
}

cudaError_t forbid_capture(const char* call) {
  if (capture.stream == nullptr) return cudaSuccess;
  return spoil_capture(cudaErrorStreamCaptureUnsupported, call);
}

}  // namespace gplvm::harness

using namespace gplvm::harness;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = new CUstream_st{flags != cudaStreamNonBlocking};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (stream == nullptr) return raise_error(cudaErrorInvalidValue, "destroying the default stream");
  if (is_captured(stream)) capture = {};
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) { return forbid_capture("cudaStreamSynchronize"); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

// CUDA would capture this one, but the host could not then wait for the event.
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return forbid_capture("cudaEventRecord"); }

cudaError_t cudaEventSynchronize(cudaEvent_t) { return forbid_capture("cudaEventSynchronize"); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  if (stream == nullptr) {
    return raise_error(cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
  }
  if (capture.stream != nullptr) return raise_error(cudaErrorIllegalState, "already capturing");
  capture.stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  if (!is_captured(stream)) return raise_error(cudaErrorIllegalState, "no capture to end");
  Capture ended = std::exchange(capture, {});
  if (ended.spoiled) return last_error = cudaErrorStreamCaptureInvalidated;
  *graph = new CUgraph_st(std::move(ended.graph));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  if (graph == nullptr) return raise_error(cudaErrorInvalidValue, "instantiating a null graph");
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (executable == nullptr) return raise_error(cudaErrorInvalidValue, "launching a null graph");
  if (is_captured(stream)) return forbid_capture("cudaGraphLaunch");
  for (const auto& node : executable->nodes) run_on_device(node);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  if (graph == nullptr) return raise_error(cudaErrorInvalidValue, "destroying a null graph");
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  if (executable == nullptr) return raise_error(cudaErrorInvalidValue, "destroying a null graph");
  delete executable;
  return cudaSuccess;
}
