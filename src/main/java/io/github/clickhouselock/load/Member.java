package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.internal.Limits;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** One body of an attempt, and what has been learnt of it. */
final class Member {
    private static final int LONGEST_ID = 1024;

    final LoadBody body;
    final String id;
    /** Its id, and then the longer ends of its path, under which a route that reads subfolders may have loaded it. */
    final List<String> ids = new ArrayList<>();

    private BodyReader.@Nullable Content content;
    private @Nullable BodyReader reader;
    private Staging.@Nullable Tally tally;
    private long badRows;

    Member(LoadRequest request, LoadBody body) {
        this.body = body;
        id = Limits.text("A load's id", requireNonNullElse(request.id, body.name), LONGEST_ID);
        ids.add(id);
        if (request.id == null && body.file != null) {
            Path path = body.file.toAbsolutePath().normalize();
            for (int first = path.getNameCount() - 2; first >= 0; first--) {
                ids.add(path.subpath(first, path.getNameCount()).toString());
            }
        }
    }

    /** Reads it once more, to its end. */
    <T> T read(LongConsumer progress, Function<BodyReader, T> upload) {
        BodyReader opened = new BodyReader(body, progress);
        reader = opened;
        try {
            T result = upload.apply(opened);
            content = opened.finish();
            return result;
        } finally {
            opened.release();
        }
    }

    void tallied(Staging.Tally counted, long leftOut) {
        tally = counted;
        badRows = leftOut;
    }

    LoadResult loaded() {
        return new LoadResult(false, requireNonNull(tally).rows(), badRows);
    }

    Optional<Staging.Tally> tally() {
        return Optional.ofNullable(tally);
    }

    String digest() {
        return requireNonNull(content).digest();
    }

    /** A file that is skipped may be gone, since the node that loaded it moves it away. */
    void requireUnchanged(boolean mayBeGone) {
        if (!(mayBeGone && requireNonNull(reader).isGone())) {
            requireNonNull(reader).requireUnchanged();
        }
    }

    /** The one of its ids under which this content is loaded, or else its own. */
    String knownId(Home.Survey survey) {
        return ids.stream()
                .filter(known -> survey.last(known).loaded()
                        && survey.last(known).digest().equals(digest()))
                .findFirst()
                .orElse(id);
    }

    Plan.Member planned(Home.Survey survey) {
        return new Plan.Member(
                id,
                digest(),
                requireNonNull(tally).rows(),
                requireNonNull(content).bytes(),
                survey.last(id).version(),
                tally.partitions());
    }
}
