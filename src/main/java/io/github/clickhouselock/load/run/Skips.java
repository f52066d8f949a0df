package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Blocks;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Mode;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Whether an id that the ledger knows is loaded again, as a function of the ledger and of what its table still has. */
record Skips(Binding binding, Contents table, boolean keepsRows) {
    enum Next {
        LOAD,
        SKIP,
        /** The id is taken by other content. */
        REJECT,
        /** The ledger has it, but the table may not. */
        ASK,
        /** It depends on which partitions the body has rows for, and the ledger does not say. */
        UPLOAD_TO_TELL
    }

    /** What the ledger alone says. Only {@link Next#SKIP} needs a look at the table. */
    static Next byLedger(Mode mode, boolean isQuery, LedgerEntry last, String digest) {
        if (!last.loaded()) {
            return Next.LOAD;
        }
        if (!last.digest().equals(digest)) {
            // A file that was still empty has not used up its name.
            return (mode != Mode.APPEND || last.rows() == 0) ? Next.LOAD : Next.REJECT;
        }
        // A query's text says nothing of the rows that have arrived since it found none.
        if (last.rows() == 0) {
            return isQuery ? Next.LOAD : Next.SKIP;
        }
        return (mode != Mode.APPEND && mode != last.mode()) ? Next.LOAD : Next.SKIP;
    }

    /** For files that replace rows together, each of which the ledger would skip. */
    Next together(Mode mode, List<LedgerEntry> entries) {
        List<Next> each = entries.stream().map(last -> byTable(mode, last)).toList();
        for (Next first : List.of(Next.UPLOAD_TO_TELL, Next.ASK, Next.LOAD)) {
            if (each.contains(first)) {
                return first;
            }
        }
        // Loaded one by one, a later file has replaced the rows of an earlier one that shares a partition with it.
        Map<String, Set<Long>> versions = new HashMap<>();
        for (LedgerEntry last : entries) {
            Landing landing = last.landing();
            for (String partition : mode == Mode.REPLACE_TABLE
                    ? Set.of("")
                    : landing == null ? Set.<String>of() : Contents.unsharded(landing.partitions())) {
                versions.computeIfAbsent(partition, first -> new HashSet<>()).add(last.version());
            }
        }
        return versions.values().stream().allMatch(ofPartition -> ofPartition.size() == 1) ? Next.SKIP : Next.LOAD;
    }

    /** For content that the ledger would skip. */
    Next byTable(Mode mode, LedgerEntry last) {
        if (last.rows() == 0) {
            return Next.SKIP;
        }
        if (mode == Mode.APPEND) {
            return isGone(last) || !isIntact(last) ? Next.ASK : Next.SKIP;
        }
        Landing landing = last.landing();
        if (landing == null) {
            return Next.UPLOAD_TO_TELL;
        }
        if (!isGone(last) && table.partitions().keySet().containsAll(landing.partitions())) {
            return Next.SKIP;
        }
        Blocks own = isGone(last) ? Blocks.NONE : landing.blocks();
        Set<String> replaced = Contents.unsharded(landing.partitions());
        boolean wouldEraseNewer = table.partitions().entrySet().stream()
                .anyMatch(each -> (mode == Mode.REPLACE_TABLE || replaced.contains(Contents.unsharded(each.getKey())))
                        && each.getValue().highestBlock() > own.of(each.getKey()));
        return wouldEraseNewer ? Next.ASK : Next.LOAD;
    }

    /** Whether the table was emptied or made anew after this load. */
    boolean isGone(LedgerEntry last) {
        return last.version() <= binding.since(table, Long.MAX_VALUE)
                || (keepsRows
                        && last.version() > binding.version()
                        && table.partitions().isEmpty());
    }

    /** False if a partition that it replaced is known to have been dropped or replaced again. */
    private boolean isIntact(LedgerEntry last) {
        Landing landing = last.landing();
        return landing == null
                || landing.partitions().stream().allMatch(id -> {
                    Contents.Partition partition = table.partitions().get(id);
                    return partition != null
                            && partition.firstBlock() <= landing.blocks().of(id);
                });
    }
}
