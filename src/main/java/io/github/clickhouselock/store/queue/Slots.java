package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.internal.Newest;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Loop;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** This client's slots and counters. Slots are reused, so that a hot name's read stays small. */
final class Slots {
    private static final int MOST_CONTENDED = 1024;
    private static final String DETACHABLE = ".d";

    private final Loop loop;
    private final String clientId;
    private final Map<String, BitSet> taken = new HashMap<>();
    private final Map<Slot, Loop.Alarm> cooling = new HashMap<>();
    private final Set<String> contended = Newest.elements(MOST_CONTENDED);
    /** By name, a slot for a detachable hold that no claim has entered from. */
    private final Map<String, Slot> spare = Newest.entries(MOST_CONTENDED);

    /** The names that have retired a slot. Every reader of a name pays for each slot that it has had. */
    private final Map<String, Long> epochs = new HashMap<>();

    private long usualEpoch;
    private long lastEpoch;
    private long seq;
    private long highestToken;

    Slots(Loop loop, String clientId) {
        this.loop = loop;
        this.clientId = clientId;
    }

    static boolean isDetachable(String slot) {
        return slot.contains(DETACHABLE);
    }

    long nextSeq() {
        return ++seq;
    }

    /** The highest token this client entered with under any name: one number, where one per name would leak. */
    long highestToken() {
        return highestToken;
    }

    void entered(long token) {
        highestToken = Math.max(highestToken, token);
    }

    /** Whether others were in line when this client last entered. Only a hint, kept for a bounded number of names. */
    boolean wasContended(String name) {
        return contended.contains(name);
    }

    void noteContention(String name, boolean othersInLine) {
        contended.remove(name);
        if (othersInLine) {
            contended.add(name);
        }
    }

    Slot take(ClaimSpec spec) {
        if (spec.detachable()) {
            // Another client may keep its hold alive for any length of time, so once entered it is never reused.
            Slot unused = spare.remove(spec.name());
            return unused != null ? unused : Slot.unshared(spec.name(), clientId + DETACHABLE + nextSeq());
        }
        BitSet numbers = taken.computeIfAbsent(spec.name(), name -> new BitSet());
        int number = numbers.nextClearBit(0);
        numbers.set(number);
        long epoch = epochs.getOrDefault(spec.name(), usualEpoch);
        return new Slot(spec.name(), clientId + "." + epoch + "." + number, number);
    }

    void giveBackUnused(Slot slot) {
        if (slot.number() >= 0) {
            free(slot);
        } else {
            spare.put(slot.name(), slot);
        }
    }

    void freeAfter(Slot slot, long coolNanos) {
        if (coolNanos > 0) {
            cooling.put(slot, loop.schedule(coolNanos, () -> free(slot)));
        } else {
            free(slot);
        }
    }

    /** Its last row tells the next holder of an abandoned claim, so no later claim may overwrite it. */
    void retire(Slot slot) {
        if (slot.number() >= 0) {
            epochs.put(slot.name(), ++lastEpoch);
            if (epochs.size() > MOST_CONTENDED) {
                epochs.clear();
                usualEpoch = lastEpoch;
            }
            free(slot);
        }
    }

    private void free(Slot slot) {
        cooling.remove(slot);
        BitSet numbers = taken.get(slot.name());
        if (numbers != null && slot.number() >= 0) {
            numbers.clear(slot.number());
            if (numbers.isEmpty()) {
                taken.remove(slot.name());
            }
        }
    }

    void close() {
        cooling.values().forEach(Loop.Alarm::cancel);
    }

    record Slot(String name, String id, int number) {
        static Slot unshared(String name, String id) {
            return new Slot(name, id, -1);
        }
    }
}
