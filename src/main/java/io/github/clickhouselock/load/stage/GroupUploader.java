package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.read.Dialect;
import io.github.clickhouselock.load.read.Piece;
import io.github.clickhouselock.load.read.Places;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Uploads small bodies as one, and gives up unless each gets just the rows that it would have alone. */
public final class GroupUploader extends Uploader {
    private static final long MOST_BYTES = 16 * 1024 * 1024;

    private final List<Member> members;

    public GroupUploader(Destination destination, Load load, List<Member> members) {
        super(destination, load);
        this.members = members;
    }

    public static boolean canFollow(TargetGraph graph, List<Member> group, Member next) {
        Optional<Dialect> first = group.get(0).piece(graph).map(Piece::dialect);
        return first.isPresent()
                && group.stream()
                                .flatMap(member -> member.piece(graph).stream())
                                .mapToLong(piece -> piece.text().size())
                                .sum()
                        < MOST_BYTES
                && next.piece(graph)
                        .filter(piece -> piece.dialect().isLike(first.get()))
                        .isPresent();
    }

    @Override
    void stage(boolean mayReadDirectly) throws InterruptedException {
        List<Piece> pieces = new ArrayList<>();
        NavigableMap<Long, String> idFromRow = new TreeMap<>();
        long rows = 0;
        for (Member member : members) {
            // The table may have changed since they were put together.
            Piece piece = member.piece(graph)
                    .filter(next -> pieces.isEmpty()
                            || next.dialect().isLike(pieces.get(0).dialect()))
                    .orElseThrow(Apart::new);
            pieces.add(piece);
            idFromRow.put(rows + 1, member.id());
            rows += piece.rows();
            member.tallied(new Tally(piece.rows(), Set.of(), 0));
        }
        Staging staging = head();
        Bundle bundle = new Bundle(
                pieces.get(0).dialect(),
                pieces.stream().map(Piece::text).toList(),
                rows,
                idFromRow,
                Places.ROWS,
                false);
        if (new Filling(staging, options, mayReadDirectly).fill(bundle).isPresent()
                || staging.tally(0).rows() != bundle.rows()) {
            throw new Apart();
        }
    }
}
