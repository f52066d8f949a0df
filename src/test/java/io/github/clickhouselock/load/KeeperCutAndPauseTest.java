package io.github.clickhouselock.load;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

@Slow
class KeeperCutAndPauseTest extends CutAndPauseTest {
    static Stream<Arguments> loads() {
        return Stops.EVERY_WAY ? everyKindOfLoad() : everyKindOfLoad().limit(1);
    }

    @Override
    Fixture fixture() {
        return new Fixture(Protocol.KEEPER);
    }
}
