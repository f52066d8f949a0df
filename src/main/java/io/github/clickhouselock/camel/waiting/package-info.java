/** Internal: on which thread an exchange waits and goes on, and what a stopping route does to it. Not a supported API. */
@NullMarked
package io.github.clickhouselock.camel.waiting;

import org.jspecify.annotations.NullMarked;
