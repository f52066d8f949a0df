package io.github.clickhouselock.load;

import java.util.List;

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
    static Next byLedger(LoadMode mode, boolean isQuery, Ledger.Entry last, String digest) {
        if (!last.loaded()) {
            return Next.LOAD;
        }
        if (!last.digest().equals(digest)) {
            // A file that was still empty has not used up its name.
            return (mode != LoadMode.APPEND || last.rows() == 0) ? Next.LOAD : Next.REJECT;
        }
        // A query's text says nothing of the rows that have arrived since it found none.
        if (last.rows() == 0) {
            return isQuery ? Next.LOAD : Next.SKIP;
        }
        return (mode != LoadMode.APPEND && mode != last.mode()) ? Next.LOAD : Next.SKIP;
    }

    /** For files that replace rows together, each of which the ledger would skip. */
    Next together(LoadMode mode, List<Ledger.Entry> entries) {
        List<Next> each = entries.stream().map(last -> byTable(mode, last)).toList();
        for (Next first : List.of(Next.UPLOAD_TO_TELL, Next.ASK, Next.LOAD)) {
            if (each.contains(first)) {
                return first;
            }
        }
        // Loaded one by one, a later file may have replaced an earlier one's rows.
        boolean wereOneLoad =
                entries.stream().map(Ledger.Entry::version).distinct().count() == 1;
        return wereOneLoad || entries.stream().allMatch(this::isIntact) ? Next.SKIP : Next.LOAD;
    }

    /** For content that the ledger would skip. */
    Next byTable(LoadMode mode, Ledger.Entry last) {
        if (last.rows() == 0) {
            return Next.SKIP;
        }
        if (mode == LoadMode.APPEND) {
            return isGone(last) || !isIntact(last) ? Next.ASK : Next.SKIP;
        }
        Ledger.Landing landing = last.landing();
        if (landing == null) {
            return Next.UPLOAD_TO_TELL;
        }
        if (!isGone(last) && table.partitions().keySet().containsAll(landing.partitions())) {
            return Next.SKIP;
        }
        long ownUpTo = isGone(last) ? 0 : landing.lastBlock();
        boolean wouldEraseNewer = table.partitions().entrySet().stream()
                .anyMatch(each ->
                        (mode == LoadMode.REPLACE_TABLE || landing.partitions().contains(each.getKey()))
                                && each.getValue().highestBlock() > ownUpTo);
        return wouldEraseNewer ? Next.ASK : Next.LOAD;
    }

    /** Whether the table was emptied or made anew after this load. */
    boolean isGone(Ledger.Entry last) {
        return last.version() <= binding.since(table, Long.MAX_VALUE)
                || (keepsRows
                        && last.version() > binding.version()
                        && table.partitions().isEmpty());
    }

    /** False if a partition that it replaced is known to have been dropped or replaced again. */
    boolean isIntact(Ledger.Entry last) {
        Ledger.Landing landing = last.landing();
        return landing == null
                || landing.partitions().stream()
                        .map(table.partitions()::get)
                        .allMatch(partition -> partition != null && partition.firstBlock() <= landing.lastBlock());
    }
}
