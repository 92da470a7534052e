<?php

// The least of a Laravel application that can run "queue:work".

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;

require 'Illuminate/autoload.php';
require 'Predis/autoload.php';

class Plain implements ShouldQueue
{
    use Dispatchable, Queueable;

    public function __construct(private int $number)
    {
    }

    public function handle(): void
    {
        echo "done $this->number\n";
    }
}

class Flaky implements ShouldQueue
{
    use Dispatchable, InteractsWithQueue, Queueable;

    public int $tries = 2;
    public int $backoff = 1;

    public function __construct(private int $number)
    {
    }

    public function handle(): void
    {
        if ($this->attempts() === 1) {
            throw new RuntimeException('the first attempt fails');
        }
        Cache::put('result', ['double' => 2 * $this->number, 'attempt' => $this->attempts()], 60);
    }
}

// Laravel reaches Sentinels only through Predis.
function redisConfig(): array
{
    if ($url = getenv('REDIS_URL')) {
        return ['client' => 'phpredis', 'default' => ['url' => $url]];
    }
    $sentinels = array_map(fn ($address) => "tcp://$address", explode(',', getenv('SENTINELS')));
    return [
        'client' => 'predis',
        'default' => [...$sentinels, 'options' => ['replication' => 'sentinel', 'service' => 'quolist']],
    ];
}

function submit(): void
{
    while (($line = fgets(STDIN)) !== false) {
        Plain::dispatch((int) $line);
    }
}

function check(): void
{
    Flaky::dispatch(21);
    while (Queue::size() > 0) {
        usleep(50_000);
    }
    if (($result = Cache::get('result')) !== ['double' => 42, 'attempt' => 2]) {
        throw new RuntimeException('wrong result: '.json_encode($result));
    }
}

$app = new Illuminate\Foundation\Application(__DIR__);
$app->instance('env', 'production');
$app->instance('config', new Illuminate\Config\Repository([
    'database' => ['redis' => redisConfig()],
    'cache' => ['default' => 'redis', 'stores' => ['redis' => ['driver' => 'redis']]],
    'logging' => ['default' => 'stderr', 'channels' => ['stderr' => ['driver' => 'errorlog']]],
    'queue' => [
        'default' => 'redis',
        'connections' => ['redis' => ['driver' => 'redis', 'queue' => 'default', 'retry_after' => 90]],
        'failed' => ['driver' => 'null'],
    ],
]));
$app->singleton(Illuminate\Contracts\Debug\ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);
Illuminate\Support\Facades\Facade::setFacadeApplication($app);
$app->register(Illuminate\Bus\BusServiceProvider::class);
$app->register(Illuminate\Cache\CacheServiceProvider::class);
$app->register(Illuminate\Queue\QueueServiceProvider::class);
$app->register(Illuminate\Redis\RedisServiceProvider::class);
$app->boot();

if ($argv[1] !== 'queue:work') {
    ['submit' => submit(...), 'check' => check(...)][$argv[1]]();
    exit;
}
$console = new Illuminate\Console\Application($app, $app['events'], $app->version());
$console->add(new Illuminate\Queue\Console\WorkCommand($app['queue.worker'], $app['cache.store']));
exit($console->run());
