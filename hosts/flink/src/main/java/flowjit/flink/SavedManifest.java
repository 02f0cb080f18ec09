package flowjit.flink;

import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.StateInitializationContext;

/** Keeps an operator's manifest, of which manifest.h says more, where each of its tasks gets it. */
final class SavedManifest {
  private static final String NAME = "manifest";

  private SavedManifest() {}

  /** Gives the part the saved one, and puts the part's own in its place. */
  static void exchange(NativePart part, StateInitializationContext context) throws Exception {
    // With union state, Flink takes no checkpoint once one of the tasks has finished.
    BroadcastState<String, byte[]> state =
        context
            .getOperatorStateStore()
            .getBroadcastState(
                new MapStateDescriptor<>(
                    NAME, Types.STRING, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
    if (state.contains(NAME)) {
      part.restoreManifest(state.get(NAME));
    }
    state.put(NAME, part.manifest());
  }
}
